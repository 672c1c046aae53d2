#pragma once

#include <chrono>
#include <memory>
#include <string>

namespace herdgate::test {

struct FaultProxyState;

// A network path to a server, which a test can break.
class FaultProxy {
 public:
  explicit FaultProxy(const std::string& server_address);
  ~FaultProxy();

  std::string address() const;
  std::string redis_url() const { return "redis://" + address(); }

  // Each of these four replaces the one before.
  // Closes every connection, and each new one immediately.
  void disconnect();
  // Accepts connections and keeps them open, but forwards no data.
  void drop_traffic();
  // Holds each read's bytes for this long, in both directions.
  void add_delay(std::chrono::milliseconds delay);
  void restore();

 private:
  std::unique_ptr<FaultProxyState> state_;
};

}  // namespace herdgate::test
