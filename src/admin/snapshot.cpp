#include "admin/snapshot.hpp"

namespace herdgate::admin {
namespace {

template <std::size_t Size>
void add_each(std::array<std::int64_t, Size>& sums, const std::array<observe::Counter, Size>& counters) {
  for (std::size_t index = 0; index < Size; ++index) sums.at(index) += counters.at(index).value();
}

}  // namespace

void Snapshot::Times::add(const observe::Histogram& histogram) {
  add_each(buckets, histogram.buckets);
  microseconds += histogram.microseconds.value();
}

void Snapshot::Route::add(const observe::RouteCounters& counters) {
  add_each(requests, counters.requests);
  request_time.add(counters.request_time);
  for (std::size_t index = 0; index < counters.unshared.size(); ++index) {
    const auto count = counters.unshared.at(index).value();
    if (count > 0) unshared[static_cast<policy::UnshareableReason>(index)] += count;
  }
  for (const auto& [header, count] : counters.splits) splits[header] += count;
}

Snapshot::Snapshot(const DaemonView& daemon) {
  for (const observe::Counters* counters : daemon.counters) {
    counters->for_each_route(
        [&](const std::string& name, const observe::RouteCounters& route) { routes[name].add(route); });
    origin_fetches += counters->origin_fetches.value();
    wait_timeouts += counters->wait_timeouts.value();
    early_refreshes += counters->early_refreshes.value();
    stale_refreshes += counters->stale_refreshes.value();
    leases_won += counters->leases_won.value();
    leases_waited_for += counters->leases_waited_for.value();
    leases_taken_over += counters->leases_taken_over.value();
    wait_time.add(counters->wait_time);
    origin_time.add(counters->origin_time);
    redis_time.add(counters->redis_time);
    flights += counters->flights.value();
    waiters += counters->peer_waiters.value();
    redis_calls += counters->redis_calls.value();
  }
  connections = daemon.count_connections();
  const auto stats = daemon.coalescer.get_stats();
  waiters += static_cast<std::int64_t>(stats.waiter_count);
  entries = stats.entry_count;
  evictions = stats.eviction_count;
}

}  // namespace herdgate::admin
