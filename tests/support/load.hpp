#pragma once

#include <atomic>
#include <future>
#include <string>
#include <vector>

#include "support/proxy.hpp"

namespace herdgate::test {

// Responds with the request's target, to be stored unless that has `pass` in it.
Handler respond_with_target();

// Clients in front of such an origin that each keep one connection busy with hits, misses and passes. One
// stops at a response with `Connection: close`, and at a wrong one.
class Load {
 public:
  Load(const Proxy& proxy, int clients);
  ~Load() { is_stopping_ = true; }

  void await_more_responses(long count) const;
  // How each client ended: `stopped`, `told to close`, or what it got in place of its response. One that the
  // scheduler delayed for long enough that a drain may close it ends as `held up, then closed`.
  ResponseCounts await_results();
  ResponseCounts stop();

 private:
  std::string run(Client client);

  std::atomic<long> response_count_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::future<std::string>> clients_;
};

}  // namespace herdgate::test
