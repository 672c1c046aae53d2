#include "coalesce/shard.hpp"

#include <algorithm>
#include <tuple>

#include "base/assert.hpp"

namespace herdgate::coalesce {
namespace {

constexpr Duration refresh_backoff = 1s;

// A flight that a final result has superseded stays with the waiter, to be destroyed outside the lock.
LookupResult take_pending_result(Waiter& waiter) {
  if (waiter.flight && std::holds_alternative<Wait>(waiter.result)) return Lead{std::move(waiter.flight)};
  return std::exchange(waiter.result, Wait{});
}

}  // namespace

// The lock for a change that may add to the store. After unlocking, it wakes the waiters and then evicts.
class Shard::WriteLock {
 public:
  explicit WriteLock(Shard& shard) : shard_{shard} { shard_.mutex_.lock(); }
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock() {
    shard_.mutex_.unlock();
    wakeups_.reset();
    if (shard_.evictor_ != nullptr) shard_.evictor_->evict_to_fit(0);
  }

  Wakeups& wakeups() { return *wakeups_; }

 private:
  Shard& shard_;
  std::optional<Wakeups> wakeups_{std::in_place};
};

void Shard::enable_redis_lookups() {
  const std::scoped_lock lock{mutex_};
  state_.has_redis = true;
}

LookupResult Shard::look_up(Waiter& waiter, TimePoint now) {
  const std::scoped_lock lock{mutex_};
  waiter.arrival_sequence = state_.purges.get_sequence();
  waiter.has_restarted_lookup = waiter.has_looked_in_redis = false;
  Dispatcher{state_, now}.dispatch(waiter, {});
  return take_pending_result(waiter);
}

LookupResult Shard::take_result(Waiter& waiter) {
  std::unique_ptr<Flight> superseded;
  const std::scoped_lock lock{mutex_};
  LookupResult result = take_pending_result(waiter);
  superseded = std::move(waiter.flight);
  return result;
}

LookupResult Shard::handle_wait_timeout(Waiter& waiter, TimePoint now) {
  {
    const std::scoped_lock lock{mutex_};
    Dispatcher{state_, now}.handle_wait_timeout(waiter);
  }
  return take_result(waiter);
}

void Shard::remove_waiter(Waiter& waiter) {
  std::unique_ptr<Flight> flight;
  LookupResult result;
  const std::scoped_lock lock{mutex_};
  state_.waiters.remove(waiter);
  flight = std::move(waiter.flight);
  result = std::exchange(waiter.result, Wait{});
}

void Shard::demote_leader(Waiter& leader) {
  const std::scoped_lock lock{mutex_};
  state_.waiters.demote(leader);
}

void Shard::complete_flight(Flight& flight, const FlightOutcome& outcome, const policy::Request& request,
                            TimePoint now) {
  HERDGATE_ASSERT(&flight.shard() == this && !flight.streaming_group);
  if (const auto* unshareable = std::get_if<std::reference_wrapper<UnshareableOutcome>>(&outcome)) {
    const auto response_class = unshareable->get().response_class;
    start_refresh_backoff(flight, request, response_class == policy::ResponseClass::origin_failure, now);
    if (!flight.waiting_group && !policy::should_renew_marker(response_class, flight.marker_expires_at, now))
      return;
  }
  WriteLock lock{*this};
  FlightCompleter completer{state_, flight, request, now, lock.wakeups()};
  std::visit([&](const auto& alternative) { completer.complete(alternative); }, outcome);
}

void Shard::abandon_flight(Flight& flight) {
  Wakeups wakeups;
  const std::scoped_lock lock{mutex_};
  stop_streaming(flight);
  if (const auto group = WaiterRegistry::detach_flight(flight)) {
    group->fleet_state = std::move(flight.fleet_state);
    // A destructor has no current time to pass, and `ensure_flight` reads none.
    Dispatcher{state_, group->started_at}.ensure_flight(*group, wakeups);
  }
}

void Shard::stop_streaming(Flight& flight) {
  if (const auto group = std::move(flight.streaming_group)) state_.groups.close(*group);
}

void Shard::commit_entry(Flight& flight, const policy::Request& request, store::EntryPtr entry) {
  const WriteLock lock{*this};
  stop_streaming(flight);
  state_.store.put(request, std::move(entry), flight.purge_sequence);
}

void Shard::report_too_large(Flight& flight, const policy::Request& request, TimePoint now) {
  const auto credentials = request.get_credential_variant();
  const WriteLock lock{*this};
  stop_streaming(flight);
  state_.store.set_marker(request.key, credentials,
                          {now + marker_lifetime, policy::UnshareableReason::too_large}, now);
}

void Shard::share_stale_entry(const Flight& flight, const policy::Request& request, TimePoint now) {
  WriteLock lock{*this};
  if (!state_.store.put(request, flight.stale_entry, flight.stale_sequence, now) || !flight.waiting_group)
    return;
  WaitingGroup& group = *flight.waiting_group;
  group.stale_entry = flight.stale_entry;
  group.stale_sequence = flight.stale_sequence;
  Dispatcher dispatcher{state_, now};
  dispatcher.serve_stale(group.leaders, policy::Reuse::while_revalidating, lock.wakeups());
  dispatcher.serve_stale(group.waiters, policy::Reuse::while_revalidating, lock.wakeups());
}

void Shard::start_refresh_backoff(const Flight& flight, const policy::Request& request, bool is_failing,
                                  TimePoint now) {
  if (!flight.stale_entry) return;
  const std::scoped_lock lock{mutex_};
  state_.store.start_refresh_backoff(request.key, flight.stale_entry->selector->compute_variant(request),
                                     now + refresh_backoff, is_failing);
}

std::optional<CachedResponse> Shard::find_stale_if_error(const policy::Request& request, TimePoint now) {
  const std::scoped_lock lock{mutex_};
  return Dispatcher{state_, now}.find_fallback(request, policy::Reuse::if_error);
}

void Shard::clear_marker(const policy::Request& request) {
  const std::scoped_lock lock{mutex_};
  state_.store.clear_marker(request);
}

void Shard::record_vary(const policy::Key& key, const policy::SelectorPtr& vary) {
  const std::scoped_lock lock{mutex_};
  state_.store.record_vary(key, vary);
}

void Shard::remove_entry(const policy::Key& key, const policy::Variant& variant, std::uint64_t id) {
  const std::scoped_lock lock{mutex_};
  state_.store.remove_entry(key, variant, id);
}

void Shard::move_to_file(const policy::Request& request, const store::Entry& entry) {
  const auto copy = entry.body->copy_to_file();
  if (!copy) return;
  const WriteLock lock{*this};
  state_.store.swap_body(request.key, entry.selector->compute_variant(request), *entry.body, copy);
}

bool Shard::try_evict(store::QueueId queue, bool is_forced) {
  const std::scoped_lock lock{mutex_};
  return state_.store.try_evict(queue, is_forced);
}

void Shard::scan_in_batches(const std::function<bool(store::EvictionQueues::Cursor&)>& process_batch) {
  store::EvictionQueues::Cursor cursor;
  std::unique_lock lock{mutex_};
  state_.store.start_scan(cursor);
  while (process_batch(cursor)) {
    lock.unlock();
    mutex_.yield_to_blocked_threads();
    lock.lock();
  }
  state_.store.end_scan(cursor);
}

void Shard::sweep(TimePoint now) {
  const bool decays_hits = now >= hits_decayed_at_ + 50s;
  if (decays_hits) hits_decayed_at_ = now;
  scan_in_batches([&](auto& cursor) { return state_.store.sweep_batch(cursor, decays_hits, now); });
}

void Shard::add_stats(CacheStats& stats) {
  const std::scoped_lock lock{mutex_};
  stats.entry_count += state_.store.get_entry_count();
  stats.eviction_count += state_.store.get_eviction_count();
  stats.waiter_count += state_.waiters.waiter_count();
}

void Shard::list_flights(std::vector<FlightSummary>& flights) {
  const std::scoped_lock lock{mutex_};
  for (const auto& key_groups : state_.groups.by_key()) {
    for (const auto& by_selector : key_groups->selectors) {
      for (const auto& [variant, group] : by_selector.groups) {
        FlightSummary& summary = flights.emplace_back(std::string{key_groups->key()});
        const WaitingGroup* waiting = group->as_waiting();
        summary.is_streaming = waiting == nullptr;
        summary.waiter_count = waiting != nullptr ? waiting->waiters.size() : 0;
        summary.started_at =
            waiting != nullptr ? waiting->started_at : group->as_streaming()->entry->fetched_at;
      }
    }
  }
}

void Shard::list_hot_keys(std::vector<store::HotKey>& keys) {
  const std::scoped_lock lock{mutex_};
  state_.store.list_hot_keys(keys);
}

void Shard::find_entries_by_target(std::string_view target, TimePoint now, std::size_t max_count,
                                   std::vector<store::EntryInfo>& entries) {
  const auto first_new = std::ssize(entries);
  scan_in_batches([&](auto& cursor) {
    return state_.store.find_entries_in_batch(cursor, target, now, max_count, entries);
  });
  // A slot that eviction requeued between two batches was visited twice.
  const auto get_id = [](const store::EntryInfo& info) {
    return std::tuple{std::string_view{info.key}, info.variant, info.entry == nullptr};
  };
  const std::ranges::subrange added{entries.begin() + first_new, entries.end()};
  std::ranges::sort(added, {}, get_id);
  entries.erase(std::ranges::unique(added, {}, get_id).begin(), entries.end());
}

}  // namespace herdgate::coalesce
