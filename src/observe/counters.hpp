// Per-thread counters, so that an increment needs no atomic read-modify-write. Any thread may read them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "policy/cacheability.hpp"

namespace herdgate::observe {

// Only one thread may call `add`.
class Counter {
 public:
  void add(std::int64_t amount = 1) { value_.store(value() + amount, std::memory_order_relaxed); }
  std::int64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> value_ = 0;
};

struct Histogram {
  // Upper bounds. The last bucket counts larger values.
  static constexpr auto bounds = std::to_array<Duration>(
      {100us, 250us, 1ms, 2500us, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s, 10s, 30s, 60s});

  void add(Duration time) {
    std::size_t bucket = 0;
    while (bucket < bounds.size() && time > bounds[bucket]) ++bucket;
    buckets[bucket].add();
    microseconds.add(time / 1us);
  }

  std::array<Counter, bounds.size() + 1> buckets;  // Not cumulative.
  Counter microseconds;                            // The sum.
};

enum class RequestResult { hit, stale, miss, collapsed, pass, error };

inline constexpr auto result_names =
    std::to_array<std::string_view>({"hit", "stale", "miss", "collapsed", "pass", "error"});

struct RouteCounters {
  std::array<Counter, result_names.size()> requests;
  Histogram request_time;  // From the request headers to the response headers.
  std::array<Counter, policy::reason_count> unshared;
  // Misses by splitting header. Clients choose these names, so they are never metric labels.
  std::map<std::string, std::int64_t> splits;
};

class alignas(64) Counters {
 public:
  Counter origin_fetches;
  Counter wait_timeouts;
  Counter early_refreshes;
  Counter stale_refreshes;
  Counter leases_won;
  Counter leases_waited_for;
  Counter leases_taken_over;
  Histogram wait_time;    // Waiting for another request's fetch.
  Histogram origin_time;  // Until the response headers.
  Histogram redis_time;

  // Gauges.
  Counter flights;
  Counter peer_waiters;  // Leaders that wait for another replica.
  Counter redis_calls;   // Awaiting a reply.

  // The reference stays valid.
  RouteCounters& get_route_counters(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    return routes_[name];
  }

  // Returns whether the header is new to this route on this thread.
  bool count_split(RouteCounters& route, const std::string& header) {
    constexpr std::size_t max_header_count = 32;
    constexpr std::size_t max_header_size = 128;
    const std::scoped_lock lock{mutex_};
    if (header.size() > max_header_size ||
        (route.splits.size() == max_header_count && !route.splits.contains(header))) {
      return false;
    }
    return ++route.splits[header] == 1;
  }

  // The only way to read `splits`.
  template <class Visit>
  void for_each_route(Visit visit) const {
    const std::scoped_lock lock{mutex_};
    for (const auto& [name, counters] : routes_) visit(name, counters);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, RouteCounters> routes_;
};

}  // namespace herdgate::observe
