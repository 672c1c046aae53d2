#include "support/fault_proxy.hpp"

#include <condition_variable>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "support/socket.hpp"

namespace herdgate::test {

struct FaultProxyState {
  struct Fault {
    bool cut = false;
    bool silent = false;
    std::chrono::milliseconds delay{0};
  };

  std::string server;
  Socket listener = Socket::bind("127.0.0.1:0");
  std::thread acceptor;

  std::mutex mutex;  // Guards the members below.
  std::condition_variable changed;
  Fault fault;
  std::list<Socket> sockets;
  std::vector<std::thread> forwarders;

  void set(const Fault& next) {
    const std::scoped_lock lock{mutex};
    fault = next;
    if (fault.cut) {
      for (const auto& socket : sockets) socket.shut_down();
    }
    changed.notify_all();
  }

  void accept_all() {
    for (auto client = listener.accept(); client.is_open(); client = listener.accept()) {
      link(std::move(client));
    }
  }

  void link(Socket client) {
    const std::scoped_lock lock{mutex};
    if (fault.cut) return;
    try {
      auto& upstream = sockets.emplace_back(Socket::connect(server));
      upstream.disable_timeout();
      auto& downstream = sockets.emplace_back(std::move(client));
      forwarders.emplace_back(&FaultProxyState::forward, this, std::ref(downstream), std::ref(upstream));
      forwarders.emplace_back(&FaultProxyState::forward, this, std::ref(upstream), std::ref(downstream));
    } catch (const std::system_error&) {
      client.reset();
    }
  }

  void apply_fault() {
    std::unique_lock lock{mutex};
    const auto delay = fault.delay;
    changed.wait_for(lock, delay, [&] { return fault.delay.count() == 0; });
    changed.wait(lock, [&] { return !fault.silent; });
  }

  // The end of the stream is delayed too: a stalled path does not report the client's disconnect to the
  // server.
  void forward(Socket& from, const Socket& to) {
    for (bool open = true; open;) {
      const auto bytes = from.read_some();
      apply_fault();
      open = !bytes.empty() && to.send(bytes);
    }
    from.shut_down();
    to.shut_down();
  }
};

FaultProxy::FaultProxy(const std::string& server_address) : state_{std::make_unique<FaultProxyState>()} {
  state_->server = server_address;
  state_->listener.listen();
  state_->acceptor = std::thread{&FaultProxyState::accept_all, state_.get()};
}

FaultProxy::~FaultProxy() {
  state_->listener.shut_down();
  state_->acceptor.join();
  disconnect();
  for (auto& forward : state_->forwarders) forward.join();
}

std::string FaultProxy::address() const {
  return state_->listener.address();
}

void FaultProxy::disconnect() {
  state_->set({.cut = true});
}

void FaultProxy::drop_traffic() {
  state_->set({.silent = true});
}

void FaultProxy::add_delay(std::chrono::milliseconds delay) {
  state_->set({.delay = delay});
}

void FaultProxy::restore() {
  state_->set({});
}

}  // namespace herdgate::test
