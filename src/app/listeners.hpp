#pragma once

#include <vector>

#include "net/listener.hpp"

namespace herdgate::app {

// Returns the sockets that systemd passed if there are any, and otherwise those of `listen`.
// Throws std::runtime_error, naming the cause.
std::vector<net::Listener> open_client_listeners(net::Loop& loop,
                                                 const std::vector<config::ListenSettings>& listen,
                                                 const std::vector<int>& passed);

// Logs a warning for each `listen` setting that has no listener.
void log_unused_listeners(const std::vector<config::ListenSettings>& listen,
                          const std::vector<net::Listener>& listeners);

}  // namespace herdgate::app
