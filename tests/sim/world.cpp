#include "sim/world.hpp"

#include <spdlog/fmt/fmt.h>

#include <cstdlib>
#include <ctime>

#include "base/hash.hpp"

namespace herdgate::sim {
namespace {

World* current_world = nullptr;

Duration read_clock(clockid_t clock, Duration offset) {
  if (current_world != nullptr) return current_world->now().time_since_epoch() + offset;
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

}  // namespace

World& world() {
  return *current_world;
}

// NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread.
World::World(std::uint64_t seed) : random_{seed}, is_tracing_{std::getenv("HERDGATE_SIM_TRACE") != nullptr} {
  current_world = this;
  seed_random(0);
  quick_hash("");  // Its first call draws a number for the whole process.
  seed_random(seed);
}

World::~World() {
  // Pending events may own sockets, and closing those schedules more events.
  while (!events_.empty()) std::exchange(events_, {});
  current_world = nullptr;
}

void World::run_at(TimePoint when, Work work, HostPtr host) {
  events_.emplace(std::max(when, now_), Event{std::move(work), std::move(host)});
}

void World::run_for(Duration duration) {
  const auto end = now_ + duration;
  while (!events_.empty() && events_.begin()->first <= end) {
    auto next = events_.extract(events_.begin());
    now_ = std::max(now_ + 1ns, next.key());
    const HostPtr& host = next.mapped().host;
    if (host && host->is_dead) continue;
    if (host && next.key() < host->frozen_until) {
      next.key() = host->frozen_until;
      events_.insert(std::move(next));
    } else {
      next.mapped().work();
    }
  }
  now_ = std::max(now_, end);
}

SocketEndPtr World::add_end(const HostPtr& replica, std::uint16_t port, bool is_replica_side) {
  return ends_.emplace_back(
      std::make_shared<SocketEnd>(SocketEnd{static_cast<int>(ends_.size()), replica, port, is_replica_side,
                                            SocketEnd::State::open, replica->is_dead}));
}

TimePoint World::pick_arrival_time(SocketEnd& from) {
  const auto departs_at = from.port == redis_port ? std::max(now_, from.replica->partitioned_until) : now_;
  return from.last_arrival_at = std::max(from.last_arrival_at, departs_at + 20us + pick_duration(max_delay));
}

void World::notify(const SocketEndPtr& end) {
  const auto dispatch = [end] {
    if (const Work on_event = end->on_event) on_event();
  };
  if (end->is_replica_side) return run_at(now_, dispatch, end->replica);
  dispatch();
}

SocketEndPtr World::connect(const HostPtr& replica, std::uint16_t port) {
  SocketEndPtr local = add_end(replica, port, true);
  local->state = SocketEnd::State::connecting;
  run_at(pick_arrival_time(*local), [this, local] {
    if (local->is_closed) return;
    const SocketEndPtr remote = add_end(local->replica, local->port, false);
    local->peer = remote;
    remote->peer = local;
    local->state = servers.at(local->port)(remote) ? SocketEnd::State::open : SocketEnd::State::reset;
    notify(local);
  });
  return local;
}

std::pair<SocketEndPtr, SocketEndPtr> World::connect_to(const HostPtr& replica) {
  const SocketEndPtr local = add_end(replica, 0, false);
  const SocketEndPtr remote = add_end(replica, 0, true);
  local->peer = remote;
  remote->peer = local;
  return {local, remote};
}

void World::send(SocketEnd& from, std::string bytes) {
  const SocketEndPtr to = from.peer.lock();
  if (from.is_closed || !to) return;
  run_at(pick_arrival_time(from), [this, to, bytes = std::move(bytes)] {
    if (to->is_closed) return finish(*to, SocketEnd::State::reset);
    to->input += bytes;
    notify(to);
  });
}

void World::finish(SocketEnd& from, SocketEnd::State state) {
  const SocketEndPtr to = from.peer.lock();
  if (!to) return;
  run_at(pick_arrival_time(from), [this, to, state] {
    to->state = std::max(to->state, state);
    notify(to);
  });
}

void World::close(SocketEnd& end, SocketEnd::State state) {
  end.on_event = nullptr;
  if (!std::exchange(end.is_closed, true)) finish(end, state);
}

void World::kill(const HostPtr& replica) {
  replica->is_dead = true;
  for (const SocketEndPtr& end : ends_) {
    if (end->is_replica_side && end->replica == replica) close(*end);
  }
}

void World::trace(std::string_view line) const {
  if (is_tracing_) {
    fmt::print("{:.6f} {}\n", std::chrono::duration<double>{now_ - TimePoint{1000h}}.count(), line);
  }
}

}  // namespace herdgate::sim

// These replace the standard library's clocks.
std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return time_point{herdgate::sim::read_clock(CLOCK_MONOTONIC, {})};
}

std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  return time_point{herdgate::sim::read_clock(CLOCK_REALTIME, std::chrono::hours{500'000})};
}
