#include "app/listeners.hpp"

#include <algorithm>
#include <stdexcept>

#include "net/endpoint.hpp"
#include "observe/log.hpp"

namespace herdgate::app {
namespace {

// The index of the setting with this address, or else of the one for its port on every interface.
// Without either, `listen.size()`.
std::size_t find_listen_setting(const std::vector<config::ListenSettings>& listen, const Address& address) {
  std::size_t found = listen.size();
  for (std::size_t index = 0; index < listen.size(); ++index) {
    const Address& configured = listen[index].address;
    if (configured.port != address.port || configured.path != address.path) continue;
    if (configured.host.empty()) {
      found = index;
    } else if (std::ranges::contains(net::resolve_blocking(configured).endpoints, address,
                                     &net::Endpoint::to_address)) {
      return index;
    }
  }
  return found;
}

}  // namespace

std::vector<net::Listener> open_client_listeners(net::Loop& loop,
                                                 const std::vector<config::ListenSettings>& listen,
                                                 const std::vector<int>& passed) {
  std::vector<net::Listener> listeners;
  const bool has_tls =
      std::ranges::any_of(listen, [](const auto& setting) { return setting.tls.has_value(); });
  for (const int descriptor : passed) {
    auto& listener = listeners.emplace_back(net::Listener::inherit(loop, descriptor));
    listener.setting = find_listen_setting(listen, listener.address());
    // A typo in either address must not disable TLS.
    if (has_tls && listener.setting == listen.size()) {
      throw std::runtime_error{fmt::format(
          "systemd passed a socket on {}, which listen does not name; add it there, with or without tls",
          listener.address().to_string())};
    }
  }
  for (std::size_t index = 0; passed.empty() && index < listen.size(); ++index) {
    for (auto& listener : net::Listener::open(loop, listen[index])) {
      listeners.emplace_back(std::move(listener)).setting = index;
    }
  }
  return listeners;
}

void log_unused_listeners(const std::vector<config::ListenSettings>& listen,
                          const std::vector<net::Listener>& listeners) {
  if (listen == config::Settings{}.listen) return;
  for (std::size_t index = 0; index < listen.size(); ++index) {
    if (std::ranges::contains(listeners, index, &net::Listener::setting)) continue;
    observe::log(observe::Level::warn,
                 "listen names {}, but systemd's sockets replace it; add it to herdgate.socket",
                 listen[index].address.to_string());
  }
}

}  // namespace herdgate::app
