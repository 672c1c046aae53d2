#include "coalesce/dispatcher.hpp"

#include <algorithm>

#include "policy/coalescing.hpp"
#include "policy/stale.hpp"
#include "store/tags.hpp"

namespace herdgate::coalesce {
namespace {

using policy::Reuse;

MissDetail describe_miss(store::StoreLookup& found) {
  const auto reason =
      found.marker && !found.marker->is_too_large() ? found.marker->reason : policy::UnshareableReason::none;
  if (found.entry) return {MissDetail::Kind::stale, reason};
  if (reason != policy::UnshareableReason::none) return {MissDetail::Kind::unshared, reason};
  if (found.splitting_header.empty()) return {};
  return {MissDetail::Kind::vary, reason, std::move(found.splitting_header)};
}

bool must_revalidate_individually(const store::StoreLookup& found) {
  return found.entry && found.entry->freshness.is_always_revalidated();
}

}  // namespace

void Dispatcher::dispatch(Waiter& waiter, const Regrouping& regrouping) {
  const policy::Request& request = *waiter.request;
  store::StoreLookup found = shard_.store.find(request, now_);
  if (try_respond_from_store(waiter, found)) return;
  // A regrouped waiter already has a splitting header, which the store may not know.
  if (!regrouping.selector || found.entry || found.marker) waiter.miss = describe_miss(found);

  using enum policy::MissAction;
  const auto action = waiter.miss_action = policy::select_miss_action(request, get_miss_state(waiter, found));
  if (action == fill_uncoalesced) return start_uncoalesced_flight(waiter, found);
  auto selector = regrouping.selector ? regrouping.selector : found.selector;
  if (action != pass && try_join_group(waiter, regrouping, selector)) return;
  if (action == pass || action == join_or_pass) {
    waiter.result = Pass{};
    return;
  }

  if (!selector) selector = request.route->get_selector(policy::Selector::Scope::none);
  auto group = open_group(waiter, std::move(selector), std::move(found.entry));
  group->failure_count = regrouping.failure_count;
  group->client_error_count = regrouping.client_error_count;
  if (regrouping.selector) {
    group->fleet_state = regrouping.fleet_state;
  } else {
    group->fleet_state.is_selector_known = found.is_per_user;
  }
  shard_.waiters.add(waiter, std::move(group));
  promote_to_leader(waiter, Flight::Kind::shared);
}

bool Dispatcher::try_respond_from_store(Waiter& waiter, store::StoreLookup& found) {
  const policy::Request& request = *waiter.request;
  if (found.reuse == Reuse::none || (found.reuse == Reuse::if_error && !is_origin_failing(request, found)))
    return false;
  const store::Entry& entry = *found.entry;
  const policy::HitState hit{found.reuse, entry.freshness, entry.fetched_at, entry.fetch_time,
                             found.backoff_until};
  std::unique_ptr<Flight> refresh;
  if (policy::should_start_refresh(request, hit, now_) && find_joinable_groups(request).empty()) {
    const auto group = open_group(waiter, entry.selector, found.entry);
    group->fleet_state.is_selector_known = group->fleet_state.is_refresh = true;
    refresh = start_flight(group, Flight::Kind::shared);
  }
  waiter.result = CachedResponse{
      std::move(found.entry),   nullptr, CachedResponse::Source::store, found.reuse, std::move(refresh),
      found.should_move_to_file};
  return true;
}

bool Dispatcher::is_origin_failing(const policy::Request& request, const store::StoreLookup& found) {
  if (now_ < found.backoff_until && found.is_failing) return true;
  return std::ranges::any_of(find_joinable_groups(request), [&](const GroupPtr& group) {
    const WaitingGroup* waiting = group->as_waiting();
    return waiting != nullptr &&
           policy::is_flight_overdue(now_ - waiting->started_at, request.route->settings.single_flight);
  });
}

policy::MissState Dispatcher::get_miss_state(const Waiter& waiter, const store::StoreLookup& found) const {
  using Marker = policy::MissState::Marker;
  policy::MissState state{.can_revalidate = must_revalidate_individually(found),
                          .is_known_cacheable = shard_.store.is_known_cacheable(waiter.request->key),
                          .may_be_in_redis = shard_.has_redis && !waiter.has_looked_in_redis};
  if (found.marker) state.marker = found.marker->is_too_large() ? Marker::too_large : Marker::unshareable;
  return state;
}

// Closes the matching groups that are purged or past their join deadline, and returns the others.
GroupList Dispatcher::find_joinable_groups(const policy::Request& request) {
  GroupList joinable;
  for (GroupPtr& group : shard_.groups.find_matching(request)) {
    const StreamingGroup* streaming = group->as_streaming();
    // A waiting group's response tags are unknown. They are checked when the response headers arrive.
    const bool is_purged =
        group->purge_sequence < shard_.purges.get_sequence() &&
        shard_.purges.is_purged_since(group->purge_sequence, request.key.text,
                                      streaming != nullptr
                                          ? streaming->entry->tags()
                                          : store::get_route_tags(request, &policy::RouteSettings::tags));
    if (is_purged || (streaming != nullptr && now_ >= streaming->open_until)) {
      shard_.groups.close(*group);
    } else {
      joinable.push_back(std::move(group));
    }
  }
  return joinable;
}

// Narrows `selector`, under which the waiter would lead, if a streaming response does not match the waiter.
bool Dispatcher::try_join_group(Waiter& waiter, const Regrouping& regrouping, policy::SelectorPtr& selector) {
  std::shared_ptr<WaitingGroup> selected;
  for (const GroupPtr& group : find_joinable_groups(*waiter.request)) {
    if (const StreamingGroup* streaming = group->as_streaming()) {
      if (auto narrower = streaming->entry->find_narrower_selector(*waiter.request)) {
        selector = std::move(narrower);
        continue;
      }
      if (!policy::may_join_stream(*waiter.request)) continue;
      auto reader = streaming->buffer->open_reader(waiter.signal);
      if (!reader) continue;
      waiter.result = CachedResponse{streaming->entry, std::move(reader), CachedResponse::Source::flight};
      return true;
    }
    if (!regrouping.selector || *regrouping.selector == *group->selector)
      selected = std::static_pointer_cast<WaitingGroup>(group);
  }
  if (!selected) return false;
  shard_.waiters.add(waiter, std::move(selected));
  return true;
}

std::shared_ptr<WaitingGroup> Dispatcher::open_group(const Waiter& waiter, policy::SelectorPtr selector,
                                                     store::EntryPtr stale_entry) {
  const auto variant = selector->compute_variant(*waiter.request);
  auto group = shard_.groups.open<WaitingGroup>(waiter.request->key, std::move(selector), variant);
  group->stale_entry = std::move(stale_entry);
  group->stale_sequence = waiter.arrival_sequence;
  group->started_at = now_;
  return group;
}

// A waiter whose miss action forbids a fill queries Redis instead, or leaves the group to be passed.
void Dispatcher::promote_to_leader(Waiter& waiter, Flight::Kind kind) {
  if (waiter.miss_action == policy::MissAction::join_or_look_up && kind == Flight::Kind::shared) {
    kind = Flight::Kind::lookup;
  } else if (waiter.miss_action != policy::MissAction::join_or_fill) {
    shard_.waiters.remove(waiter);
    waiter.result = Pass{};
    return;
  }
  shard_.waiters.promote(waiter);
  waiter.flight = start_flight(waiter.group, kind);
}

std::unique_ptr<Flight> Dispatcher::start_flight(const std::shared_ptr<WaitingGroup>& group,
                                                 Flight::Kind kind) {
  group->purge_sequence = shard_.purges.get_sequence();
  ++group->flight_count;
  auto flight = std::make_unique<Flight>(shard_.owner, kind, group->purge_sequence);
  flight->waiting_group = group;
  flight->selector = group->selector;
  flight->fleet_state = group->fleet_state;
  flight->stale_sequence = group->stale_sequence;
  // The group's selector may be a guess, and only a request that matches the entry may revalidate it.
  if (group->stale_entry && *group->stale_entry->selector == *group->selector)
    flight->stale_entry = group->stale_entry;
  return flight;
}

void Dispatcher::start_uncoalesced_flight(Waiter& waiter, store::StoreLookup& found) {
  const policy::Request& request = *waiter.request;
  // A `hit_for_miss` flight skips the Redis look-up, which both of these cases need.
  if (request.request_cache_control.only_if_cached || (found.marker && found.marker->is_too_large()))
    found.marker.reset();
  const auto kind = found.marker || must_revalidate_individually(found) ? Flight::Kind::hit_for_miss
                                                                        : Flight::Kind::uncoalesced;
  waiter.flight = std::make_unique<Flight>(shard_.owner, kind, shard_.purges.get_sequence());
  waiter.flight->stale_entry = std::move(found.entry);
  waiter.flight->stale_sequence = waiter.arrival_sequence;
  waiter.flight->selector =
      found.selector ? found.selector : request.route->get_selector(policy::Selector::Scope::none);
  if (found.marker) waiter.flight->marker_expires_at = found.marker->expires_at;
}

void Dispatcher::handle_wait_timeout(Waiter& waiter) {
  if (!waiter.group) return;
  if (auto stale = find_fallback(*waiter.request, Reuse::if_error)) {
    shard_.waiters.remove(waiter);
    waiter.result = std::move(*stale);
  } else if (!waiter.is_leading) {
    const policy::SingleFlight& settings = waiter.request->route->settings.single_flight;
    if (!policy::should_lead_after_timeout(settings, waiter.group->promoted_at, now_)) return;
    if (settings.on_timeout == policy::OnTimeout::fetch)
      return promote_to_leader(waiter, Flight::Kind::after_timeout);
    waiter.group->promoted_at = now_;
    promote_to_leader(waiter, Flight::Kind::promoted);
  }
}

void Dispatcher::regroup(WaitingGroup& group, const Regrouping& regrouping, Wakeups& wakeups) {
  shard_.groups.close(group);
  for_each_waiter(group.waiters, [&](Waiter& waiter) {
    shard_.waiters.remove(waiter);
    // Only once, or under continuous purges the variants would be fetched sequentially.
    const bool restarts = regrouping.restarts_lookup && !std::exchange(waiter.has_restarted_lookup, true);
    Regrouping next = restarts ? Regrouping{} : regrouping;
    if (auto narrower =
            next.response != nullptr ? next.response->find_narrower_selector(*waiter.request) : nullptr) {
      waiter.miss = {MissDetail::Kind::vary, {}, policy::find_added_name(*next.selector, *narrower)};
      next.selector = std::move(narrower);
    }
    dispatch(waiter, next);
    if (!waiter.group || waiter.flight) wakeups.add(waiter.signal);
  });
}

void Dispatcher::ensure_flight(WaitingGroup& group, Wakeups& wakeups) {
  while (group.flight_count == 0) {
    if (group.waiters.empty()) return shard_.groups.close(group);
    Waiter& next = group.waiters.front();
    promote_to_leader(next, Flight::Kind::shared);
    wakeups.add(next.signal);
  }
}

std::optional<CachedResponse> Dispatcher::find_fallback(const policy::Request& request, Reuse min_reuse) {
  store::StoreLookup found = shard_.store.find(request, now_);
  if (found.reuse < min_reuse) return std::nullopt;
  return CachedResponse{std::move(found.entry), nullptr, CachedResponse::Source::store,
                        found.reuse == Reuse::while_revalidating ? min_reuse : found.reuse};
}

void Dispatcher::serve_stale(boost::intrusive::list<Waiter>& waiters, Reuse min_reuse, Wakeups& wakeups) {
  for_each_waiter(waiters, [&](Waiter& waiter) {
    if (auto stale = find_fallback(*waiter.request, min_reuse))
      shard_.waiters.complete(waiter, std::move(*stale), wakeups);
  });
}

}  // namespace herdgate::coalesce
