#pragma once

#include <memory>
#include <optional>
#include <system_error>
#include <vector>

#include "config/settings.hpp"
#include "net/stream.hpp"

namespace herdgate::net {

struct AcceptedSocket {
  Socket socket;
  std::string address;  // The peer's IP address. Empty on a Unix socket.
  TlsPtr tls;
};

class Listener {
 public:
  // Opens a listener for each resolved address. Throws std::runtime_error with the cause.
  static std::vector<Listener> open(Loop& loop, const config::ListenSettings& settings);
  // Adopts a supervisor's listening socket. The destructor preserves its file and its accept queue.
  static Listener inherit(Loop& loop, int descriptor);

  Listener(Listener&&) noexcept = default;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  // Has the port that was actually bound.
  const Address& address() const { return address_; }
  bool is_inherited() const { return is_inherited_; }
  // The index of its `listen` setting, or the number of those settings if it has none.
  std::size_t setting = 0;

  // Whether a client may be waiting. If not, `owner` is woken when one is.
  bool poll(Waker& owner);
  // Returns nullopt without an `error` if no connection is pending or the client aborted it.
  std::optional<AcceptedSocket> accept(std::error_code& error);

 private:
  struct State;
  Listener(std::shared_ptr<State> state, bool is_inherited);

  std::shared_ptr<State> state_;
  Address address_;
  bool is_inherited_;
};

}  // namespace herdgate::net
