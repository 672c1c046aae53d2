#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "admin/daemon_view.hpp"

namespace herdgate::admin {

// The sum of every thread's counters. `observe::Counters` documents the members.
struct Snapshot {
  struct Times {
    void add(const observe::Histogram& histogram);

    std::array<std::int64_t, observe::Histogram::bounds.size() + 1> buckets{};  // Not cumulative.
    std::int64_t microseconds = 0;
  };

  struct Route {
    void add(const observe::RouteCounters& counters);

    std::array<std::int64_t, observe::result_names.size()> requests{};
    Times request_time;
    std::map<policy::UnshareableReason, std::int64_t> unshared;  // By the reasons that have occurred.
    std::map<std::string, std::int64_t> splits;
  };

  explicit Snapshot(const DaemonView& daemon);

  std::map<std::string, Route> routes;
  std::int64_t origin_fetches = 0;
  std::int64_t wait_timeouts = 0;
  std::int64_t early_refreshes = 0;
  std::int64_t stale_refreshes = 0;
  std::int64_t leases_won = 0;
  std::int64_t leases_waited_for = 0;
  std::int64_t leases_taken_over = 0;
  Times wait_time;
  Times origin_time;
  Times redis_time;
  std::int64_t flights = 0;
  std::int64_t waiters = 0;  // For a fetch of this replica or of another.
  std::int64_t redis_calls = 0;
  std::size_t connections = 0;
  std::size_t entries = 0;
  std::size_t evictions = 0;
};

inline double to_fractional_seconds(Duration time) {
  return std::chrono::duration<double>{time}.count();
}

}  // namespace herdgate::admin
