// Simulated time, one seeded random generator, and an in-memory network. Everything runs on one thread.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace herdgate::sim {

using Work = std::function<void()>;

// A replica's process, and its network path to Redis.
struct Host {
  TimePoint frozen_until;
  TimePoint partitioned_until;  // Traffic between the replica and Redis arrives no sooner.
  bool is_dead = false;
};

using HostPtr = std::shared_ptr<Host>;

inline constexpr std::uint16_t origin_port = 80;
inline constexpr std::uint16_t redis_port = 6379;

// One end of a connection. Bytes arrive in order, after a delay.
struct SocketEnd {
  enum class State { connecting, open, ended, reset };

  int descriptor = -1;
  HostPtr replica;  // The replica at either end of the connection.
  std::uint16_t port = 0;
  bool is_replica_side = false;
  State state = State::open;  // Of the peer's sending direction.
  bool is_closed = false;
  std::string input;
  Work on_event;
  std::weak_ptr<SocketEnd> peer;
  TimePoint last_arrival_at;
};

using SocketEndPtr = std::shared_ptr<SocketEnd>;

class World {
 public:
  explicit World(std::uint64_t seed);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  TimePoint now() const { return now_; }
  std::size_t pick_index(std::size_t bound) { return random_() % bound; }
  bool is_one_in(std::size_t count) { return pick_index(count) == 0; }
  Duration pick_duration(Duration max_duration) { return Duration{pick_index(max_duration.count() + 1)}; }

  // `work` is delayed while `host` is frozen, and dropped once `host` is dead.
  void run_at(TimePoint when, Work work, HostPtr host = nullptr);
  void run_after(Duration delay, Work work) { run_at(now_ + delay, std::move(work)); }
  void run_for(Duration duration);

  // Connects a replica to one of `servers`.
  SocketEndPtr connect(const HostPtr& replica, std::uint16_t port);
  // Returns the client's end and the replica's end.
  std::pair<SocketEndPtr, SocketEndPtr> connect_to(const HostPtr& replica);
  const SocketEndPtr& get_end(int descriptor) const { return ends_.at(descriptor); }
  void send(SocketEnd& from, std::string bytes);
  void finish(SocketEnd& from, SocketEnd::State state = SocketEnd::State::ended);
  void close(SocketEnd& end, SocketEnd::State state = SocketEnd::State::ended);
  void kill(const HostPtr& replica);

  // With HERDGATE_SIM_TRACE set, prints the line.
  void trace(std::string_view line) const;
  bool is_tracing() const { return is_tracing_; }

  // Accept handlers by port. Returning false refuses the connection.
  std::map<std::uint16_t, std::function<bool(const SocketEndPtr&)>> servers;
  HostPtr starting_host;  // The host of newly created loops.
  Duration max_delay = 1ms;

 private:
  struct Event {
    Work work;
    HostPtr host;
  };

  SocketEndPtr add_end(const HostPtr& replica, std::uint16_t port, bool is_replica_side);
  TimePoint pick_arrival_time(SocketEnd& from);
  void notify(const SocketEndPtr& end);

  std::mt19937_64 random_;
  TimePoint now_{1000h};
  std::multimap<TimePoint, Event> events_;
  std::deque<SocketEndPtr> ends_;
  bool is_tracing_;
};

// Returns the current world, whose time the standard clocks report.
World& world();

}  // namespace herdgate::sim
