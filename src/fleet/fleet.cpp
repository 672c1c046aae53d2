#include "fleet/fleet.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "observe/log.hpp"

namespace herdgate::fleet {
namespace {

constexpr Duration heartbeat_interval = 250ms;
constexpr std::size_t max_control_reply_size = std::size_t{16} << 20U;

// Losing the subscription frees every lease of the replica, so a short stall must not time it out.
redis::ConnectionOptions make_subscriber_options(redis::ConnectionOptions options) {
  options.timeout = std::max<Duration>(options.timeout, 1s);
  return options;
}

bool is_access_error(std::string_view cause) {
  constexpr std::array patterns{"AUTH", "WRONGPASS", "NOPERM", "password", "certificate", "can't run"};
  return std::ranges::any_of(patterns, [cause](const char* pattern) { return cause.contains(pattern); });
}

}  // namespace

Fleet::Fleet(net::Loop& loop, const config::RedisSettings& settings, store::PurgeTable& purges)
    : settings_{settings},
      options_{settings},
      names_{settings.name_space},
      process_id_{to_hex(generate_random_number())},
      loop_{loop},
      timer_{loop_, *this},
      discovery_{loop_,
                 settings_,
                 options_,
                 topology_,
                 {[this] {
                    log_.request_server_check();  // A new primary may have lost purges.
                    handle_event(Event::primaries_changed,
                                 {redis::Error::Kind::unreachable, "the primaries have changed"});
                  },
                  [this](const redis::Error& cause) { handle_discovery_failure(cause); }}},
      subscriber_{loop_, make_subscriber_options(options_), topology_, max_control_reply_size},
      control_{loop_, options_, topology_, max_control_reply_size},
      log_{loop_,  control_, names_,
           purges, settings, [this](const auto& result) { handle_sync_result(result); }},
      breaker_{settings.cluster.has_value()} {
  subscriber_.on_message = [this](std::string_view channel, std::string_view message) {
    if (channel == names_.get_purge_channel()) return log_.sync();
    if (!message.empty()) listener_.on_notification(message);
  };
  subscriber_.on_disconnect = [this](const redis::Error& cause) {
    log_.request_server_check();  // Redis may restart between two syncs without failing either.
    handle_event(Event::subscriber_disconnected, cause);
  };
}

void Fleet::start(Listener listener) {
  listener_ = std::move(listener);
  loop_.post([this] { wake(); });
}

Fleet::~Fleet() {
  if (const auto backlog = log_.get_backlog(); backlog > 0) {
    observe::log(observe::Level::error,
                 "{} purges never reached Redis: once it is back, run herdgate purge --all", backlog);
  }
}

void Fleet::wake() {
  timer_.set(Clock::now() + heartbeat_interval);
  handle_event(Event::discovery_due);
  discovery_.refresh();
  if (!isolated_failure_.empty() && consecutive_failures_ == 0) {
    log_isolated_(observe::Level::warn, "a call to Redis failed, which may have cost a fetch: {}",
                  std::exchange(isolated_failure_, {}));
  }
  if (topology_.version() != 0) handle_event(Event::heartbeat);
}

void Fleet::handle_event(Event event, const redis::Error& cause) {
  const auto actions = breaker_.handle_event(event, Clock::now());
  if (actions.count_failure) ++failure_count_;
  if (actions.report_recovery) consecutive_failures_ = 0;
  // Published before `subscribe` changes the replica's name: see read_replica_status.
  is_up_ = breaker_.state() == RedisCircuitBreaker::State::closed;
  if (actions.rotate_seed_node) discovery_.rotate_seed_node();
  if (actions.subscribe) subscribe();
  if (actions.ping) {
    subscriber_.call_all({{"PING"}},
                         [this](const redis::Result& /*pong*/) { handle_event(Event::ping_completed); });
  }
  if (actions.probe) probe();
  if (actions.sync) log_.sync();
  if (actions.report_outage) report_outage(cause);
  if (actions.report_recovery) report_recovery();
}

void Fleet::handle_discovery_failure(const redis::Error& cause) {
  if (topology_.version() == 0) return handle_event(Event::discovery_failed, cause);
  if (!is_up_) return;
  log_isolated_(observe::Level::warn, "Redis works, but a failover would go unnoticed: {}", cause.message);
}

void Fleet::handle_sync_result(const std::expected<void, redis::Error>& result) {
  if (result) return handle_event(log_.is_synchronized() ? Event::sync_completed : Event::sync_progressed);
  const bool is_rejected = result.error().kind == redis::Error::Kind::rejected;
  handle_event(is_rejected ? Event::sync_rejected : Event::sync_unreachable, result.error());
}

// Subscribes under a new name each time. Other replicas can then take over the leases of the old name at
// once, which this replica may be unable to release.
void Fleet::subscribe() {
  const auto make_channel = [this](unsigned incarnation) {
    return names_.get_replica_channel_prefix() + make_replica_name(incarnation);
  };
  using Arguments = std::vector<std::string>;
  control_.open();
  subscriber_.call_all({Arguments{"SUBSCRIBE", names_.get_purge_channel()},
                        Arguments{"SUBSCRIBE", make_channel(incarnation_ + 1)},
                        Arguments{"UNSUBSCRIBE", make_channel(incarnation_)}, Arguments{"PING"}},
                       [this](const redis::Result& result) {
                         ++incarnation_;
                         if (!result) return handle_event(Event::subscribe_failed, result.error());
                         handle_event(Event::subscribe_succeeded);
                       });
}

// Runs the script twice, to test both EVAL and EVALSHA. In a Cluster, the probe must go to the primary that
// last rejected a call.
void Fleet::probe() {
  const auto command = make_probe_command(rejected_key_.empty() ? names_.get_log_prefix() : rejected_key_,
                                          names_.get_replica_channel_prefix() + get_replica_name());
  control_.call(command, [](const redis::Result& /*first*/) {});
  control_.call(command, [this](const redis::Result& result) {
    if (!result) return handle_event(Event::probe_failed, result.error());
    handle_event(Event::probe_succeeded);
  });
}

void Fleet::report_recovery() {
  logged_cause_.reset();
  observe::log(observe::Level::info,
               "Redis is available at {}: sharing fetches and entries in the namespace {}",
               redis::describe_deployment(settings_), settings_.name_space);
  listener_.on_available();
  report_startup(std::nullopt);
}

void Fleet::report_outage(const redis::Error& cause) {
  isolated_failure_.clear();
  if (cause.command && cause.command->script != nullptr) rejected_key_ = cause.command->arguments.at(1);
  // Logs once for each outage, and once more if a later error needs an operator.
  const bool needs_operator = is_access_error(cause.message);
  if (!logged_cause_ || (needs_operator && !is_access_error(*logged_cause_))) {
    logged_cause_ = cause.message;
    observe::log(needs_operator ? observe::Level::error : observe::Level::warn,
                 "Redis is unavailable at {}: {}; this replica runs in standalone mode until it reconnects",
                 redis::describe_deployment(settings_), cause.message);
  }
  report_startup(cause.message);
}

void Fleet::report_startup(std::optional<std::string> problem) {
  if (listener_.on_started) std::exchange(listener_.on_started, nullptr)(std::move(problem));
}

std::shared_ptr<void> Fleet::admit_entry(std::size_t size, std::size_t max_bytes) {
  const bool has_capacity = outgoing_bytes_.fetch_add(size) < max_bytes;
  const std::shared_ptr<void> reservation{this, [this, size](void* /*self*/) { outgoing_bytes_ -= size; }};
  return has_capacity ? reservation : nullptr;
}

void Fleet::report_success() {
  if (consecutive_failures_.load(std::memory_order_relaxed) != 0 && is_up_) consecutive_failures_ = 0;
}

void Fleet::report_failure(const redis::Error& cause) {
  ++failure_count_;
  // Redis would reject the next call too.
  const bool must_open = ++consecutive_failures_ >= RedisCircuitBreaker::max_consecutive_failures ||
                         cause.kind == redis::Error::Kind::rejected;
  loop_.post([this, cause, must_open] {
    if (!is_up_) return;
    if (must_open) return handle_event(Event::worker_calls_failed, cause);
    isolated_failure_ = cause.message;
  });
}

void Fleet::purge(store::Purge purge, std::shared_ptr<PurgeCompletion> completion) {
  ++posted_purges_;
  loop_.post([this, purge = std::move(purge), completion = std::move(completion)] {
    log_.add(purge, completion);
    --posted_purges_;
  });
}

}  // namespace herdgate::fleet
