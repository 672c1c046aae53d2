#include "app/daemon.hpp"

#include <csignal>
#include <latch>
#include <thread>

#include "admin/access.hpp"
#include "admin/admin_handler.hpp"
#include "app/acceptor.hpp"
#include "app/drain.hpp"
#include "app/listeners.hpp"
#include "app/reload.hpp"
#include "app/resources.hpp"
#include "app/watchdog.hpp"
#include "app/worker.hpp"
#include "config/warnings.hpp"
#include "observe/log.hpp"

namespace herdgate::app {
namespace {

using observe::Level;
using observe::log;

constexpr std::size_t max_admin_connections = 64;

// The main thread's loop runs the admin listener, signals and housekeeping. Workers serve clients.
class Daemon final : private Waker {
 public:
  Daemon(const config::Settings& settings, const config::Sources& sources)
      : sources_{sources},
        systemd_{sources.variables},
        coalescer_{settings.cache.max_memory},
        view_{coalescer_, std::make_shared<const cache::RuntimeConfig>(settings)},
        sweep_timer_{loop_, *this} {}
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  ~Daemon() {
    fleet_loop_.stop();
    if (fleet_thread_.joinable()) fleet_thread_.join();
    for (const auto& worker : workers_) worker->stop();
    acceptor_.reset();
    admin_acceptor_.reset();
    admin_server_.reset();
    for (const auto& worker : workers_) worker->destroy_state();
  }

  void run() {
    const config::Settings& settings = view_.config->settings;
    loop_.on_signals({SIGTERM, SIGINT}, [this](int /*signal*/) { stop(); });
    loop_.on_signals({SIGHUP}, [this](int /*signal*/) { reload(); });
    const auto max_clients = raise_descriptor_limit(settings);
    std::vector<http1::Server*> servers;
    if (settings.redis) view_.fleet = &fleet_.emplace(fleet_loop_, *settings.redis, coalescer_.purges());
    for (unsigned number = 0; number < get_thread_count(settings); ++number) {
      Worker& worker =
          *workers_.emplace_back(std::make_unique<Worker>(number, coalescer_, view_.fleet, view_.config));
      servers.push_back(&worker.server());
      view_.counters.push_back(&worker.counters());
    }
    listen(servers, max_clients);
    if (fleet_) join_fleet();
    for (const auto& worker : workers_) worker->start();
    log_startup();
    systemd_.notify_ready();
    watchdog_.emplace(loop_, systemd_, workers_);
    wake();
    loop_.run();
  }

 private:
  // Every address is bound before anything is logged, so that a failed start prints one message.
  void listen(const std::vector<http1::Server*>& servers, std::size_t max_clients) {
    const config::Settings& settings = view_.config->settings;
    net::Loop& accepting = workers_.front()->loop();
    auto listeners = open_client_listeners(accepting, settings.listen, systemd_.sockets());
    auto admin = settings.admin.listen ? net::Listener::open(loop_, *settings.admin.listen)
                                       : std::vector<net::Listener>{};
    for (const auto& listener : listeners)
      log(Level::info, "listening on {}", listener.address().to_string());
    for (const auto& listener : admin) log(Level::info, "admin on {}", listener.address().to_string());
    log_unused_listeners(settings.listen, listeners);

    view_.is_admin_local = std::ranges::all_of(admin, admin::is_local, &net::Listener::address);
    acceptor_.emplace(accepting, std::move(listeners), servers, max_clients);
    acceptor_->set_tls(view_.config->listener_tls);
    view_.count_connections = [this] { return acceptor_->count_connections(); };
    admin_server_.emplace(loop_, settings.limits,
                          [this] { return std::make_unique<admin::AdminHandler>(view_, loop_.mailbox()); });
    admin_acceptor_.emplace(loop_, std::move(admin), std::vector{&*admin_server_}, max_admin_connections);
  }

  // Waits for Redis's first reply or failure, so that the first requests are already coalesced across the
  // fleet.
  void join_fleet() {
    fleet_->start(
        make_fleet_listener(workers_, [this](const auto& /*problem*/) { has_tried_redis_.count_down(); }));
    fleet_thread_ = std::thread{[this] { fleet_loop_.run(); }};
    has_tried_redis_.wait();
  }

  void reload() {
    systemd_.notify_reloading();
    auto config_update = reload_config(sources_, *view_.config);
    ++(config_update ? view_.reloads : view_.failed_reloads);
    if (!config_update)
      return systemd_.notify_ready("Serving with the earlier settings, since the last reload failed");
    view_.config = std::move(config_update);
    for (const auto& worker : workers_) worker->apply_config(view_.config);
    workers_.front()->loop().post(
        [this, limit = raise_descriptor_limit(view_.config->settings), tls = view_.config->listener_tls] {
          acceptor_->set_limit(limit);
          acceptor_->set_tls(tls);
        });
    await_workers();
    admin_server_->set_limits(view_.config->settings.limits);
    observe::set_log_level(view_.config->settings.log.level);
    log(Level::info, "settings reloaded");
    systemd_.notify_ready();
  }

  // Blocks until every worker has run the work that was posted to it.
  void await_workers() {
    const auto busy = std::make_shared<std::latch>(std::ssize(workers_));
    for (const auto& worker : workers_) worker->loop().post([busy] { busy->count_down(); });
    busy->wait();
  }

  void stop() {
    if (std::exchange(view_.is_draining, true)) return loop_.stop();
    systemd_.notify_stopping(view_.config->settings.drain_delay + view_.config->settings.drain_timeout + 2s);
    drain_.emplace(loop_, view_.config->settings, workers_, view_.fleet, [this] { acceptor_->close(); });
  }

  void log_startup() const {
    for (const auto& warning : config::find_variable_warnings(sources_.variables))
      log(Level::warn, "{}", warning);
    const policy::Router& router = view_.config->router;
    for (const auto& warning : config::find_route_warnings(router)) log(Level::warn, "{}", warning);
    if (std::ranges::none_of(router.routes(),
                             [](const auto& route) { return route.settings.ttl.has_value(); })) {
      log(Level::info,
          "no ttl is set, so only responses with cache headers (Cache-Control, Expires) are shared; "
          "for an API that sends none, add --ttl 20s");
    }
    log(Level::info, "herdgate is ready: version {}, origin {}, threads {}", HERDGATE_VERSION,
        view_.config->settings.defaults.origin.address.to_string(), workers_.size());
  }

  void wake() override {
    coalescer_.sweep(Clock::now());
    sweep_timer_.set(Clock::now() + coalesce::Coalescer::sweep_interval);
  }

  const config::Sources& sources_;
  Systemd systemd_;
  coalesce::Coalescer coalescer_;
  admin::DaemonView view_;
  net::Loop loop_;
  net::Timer sweep_timer_;
  net::Loop fleet_loop_;
  std::optional<fleet::Fleet> fleet_;
  std::latch has_tried_redis_{1};
  std::thread fleet_thread_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::optional<Acceptor> acceptor_;
  std::optional<http1::Server> admin_server_;
  std::optional<Acceptor> admin_acceptor_;
  std::optional<Drain> drain_;
  std::optional<Watchdog> watchdog_;
};

}  // namespace

int run(const config::Settings& settings, const config::Sources& sources) {
  reject_placeholder_token(settings);
  std::signal(SIGPIPE, SIG_IGN);  // sendfile and the log have no MSG_NOSIGNAL.
  const observe::Log open_log{settings.log};
  Daemon daemon{settings, sources};
  daemon.run();
  return 0;
}

}  // namespace herdgate::app
