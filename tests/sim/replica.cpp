#include "sim/replica.hpp"

#include <spdlog/fmt/fmt.h>

#include "fleet/purger.hpp"

namespace herdgate::sim {

Replica::Replica(const config::Settings& settings)
    : coalescer_{settings.cache.max_memory},
      config_{std::make_shared<const cache::RuntimeConfig>(settings)},
      fleet_{fleet_loop_, *settings.redis, coalescer_.purges()} {
  for (unsigned index = 0; index < 2; ++index) {
    workers_.push_back(std::make_unique<app::Worker>(index, coalescer_, &fleet_, config_));
  }
  fleet_.start(app::make_fleet_listener(workers_, [this](const auto& /*problem*/) { is_ready = true; }));
}

Replica::~Replica() {  // NOLINT(bugprone-exception-escape)
  world().kill(host);
  for (const auto& worker : workers_) worker->destroy_state();
}

SocketEndPtr Replica::connect() {
  const auto [client_end, replica_end] = world().connect_to(host);
  workers_[world().pick_index(workers_.size())]->server().admit(
      {net::Socket{replica_end->descriptor}, "10.0.0.9"}, loop_);
  return client_end;
}

void Replica::purge(store::Purge purge, std::function<void(bool)> done) {
  loop_.post([this, purge = std::move(purge), done = std::move(done)] {
    pending_purges_.push_back(
        {fleet::start_purge(purge, coalescer_.purges(), &fleet_, notifier_.signal()), done});
  });
}

void Replica::wake() {
  using Scope = fleet::PurgeCompletion::Scope;
  std::erase_if(pending_purges_, [](const PendingPurge& each) {
    if (each.ticket->scope != Scope::pending) each.done(each.ticket->scope == Scope::fleet);
    return each.ticket->scope != Scope::pending;
  });
  coalescer_.sweep(world().now());
}

void Replica::reload() {
  config_ = std::make_shared<const cache::RuntimeConfig>(config_->settings, config_.get());
  for (const auto& worker : workers_) worker->apply_config(config_);
}

bool Replica::is_busy() const {
  return !pending_purges_.empty() || !fleet_.has_no_pending_purges() ||
         std::ranges::any_of(workers_, [](const auto& worker) {
           const observe::Counters& counters = worker->counters();
           return counters.flights.value() != 0 || counters.redis_calls.value() != 0 ||
                  worker->server().get_connection_count() != 0;
         });
}

bool Replica::has_timed_out() const {
  return std::ranges::any_of(workers_,
                             [](const auto& each) { return each->counters().wait_timeouts.value() > 0; });
}

std::string Replica::find_leaks() {
  if (is_busy()) return "a flight, a call, a purge or a client";
  if (!coalescer_.list_flights(1).empty() || coalescer_.get_stats().waiter_count > 0)
    return "a group of waiters";
  for (const auto& worker : workers_) {
    if (worker->counters().peer_waiters.value() != 0) return "a wait for another replica";
  }
  const store::MemoryBudget& budget = coalescer_.budget();
  if (budget.get_used_bytes() > coalescer_.max_memory()) return "more than max_memory";
  coalesce::Shard& shard = coalescer_.get_shard({});
  while (shard.try_evict(store::QueueId::small, true) || shard.try_evict(store::QueueId::main, true)) {
  }
  if (budget.stored == 0 && budget.bodies == 0 && budget.bodies_stored == 0) return "";
  return fmt::format("{} bytes in an empty store, and {} in bodies", budget.stored.load(),
                     budget.bodies.load());
}

}  // namespace herdgate::sim
