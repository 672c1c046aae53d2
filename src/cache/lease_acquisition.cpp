#include "cache/lease_acquisition.hpp"

#include "policy/body_retention.hpp"

namespace herdgate::cache {
namespace {

void adopt_stale_entry(FillContext& fill, TimePoint now) {
  coalesce::Flight& flight = *fill.flight;
  auto stale = fill.lease->take_stale();
  if (!stale || (flight.stale_entry && flight.stale_entry->fetched_at >= stale->entry->fetched_at)) return;
  flight.stale_entry = std::move(stale->entry);
  flight.stale_sequence = stale->purge_sequence;
  fill.shard().share_stale_entry(flight, *fill.request, now);
  // The leader may have been served that entry, and must take it before a fast fetch supersedes it.
  fill.schedule_leader_wakeup();
}

void adopt_entry(FillContext& fill, const store::EntryPtr& entry, TimePoint now) {
  using Source = coalesce::CachedResponse::Source;
  using Storage = coalesce::ShareableOutcome::Storage;
  // It is a hit only if no request has waited for an origin.
  const auto source = fill.leader != nullptr && !fill.leader->has_waited() ? Source::redis : Source::flight;
  fill.remove_leader_from_group();
  fill.deliver({coalesce::CachedResponse{entry, nullptr, source}});
  const bool is_stored = policy::should_store_remote_entry(entry->freshness, entry->body->bytes().size(),
                                                           fill.worker->settings().cache.max_object);
  fill.evict_stale_if_replaced(
      {.status = entry->status, .selector = is_stored ? entry->selector.get() : nullptr});
  fill.complete_flight(
      coalesce::ShareableOutcome{entry, is_stored ? Storage::stored : Storage::not_stored, nullptr, source},
      now);
}

void adopt_outcome(FillContext& fill, coalesce::UnshareableOutcome& outcome, TimePoint now) {
  fill.evict_stale_if_replaced(
      {.response_class = outcome.response_class,
       .reason = outcome.reason,
       .status = outcome.error.problem.status,
       .is_revalidatable = outcome.reason == policy::UnshareableReason::zero_lifetime,
       .has_same_credentials = fill.request->get_credential_variant() == outcome.leader_variant});
  fill.complete_flight(std::ref(outcome), now);
}

}  // namespace

AcquisitionStatus advance_lease_acquisition(FillContext& fill, TimePoint now) {
  coalesce::Flight& flight = *fill.flight;
  adopt_stale_entry(fill, now);
  if (fill.leader != nullptr && fill.lease->has_waited()) fill.leader->record_remote_wait();
  auto decision = fill.lease->take_decision();
  if (std::holds_alternative<fleet::Lease::Undecided>(decision)) return AcquisitionStatus::pending;
  const bool is_miss = std::holds_alternative<fleet::Lease::FetchFromOrigin>(decision);
  if (is_miss && flight.kind() != coalesce::Flight::Kind::lookup) {
    flight.purge_sequence = fill.worker->coalescer.purges().get_sequence();
    return AcquisitionStatus::fetch_from_origin;
  }

  const auto* remote = std::get_if<fleet::Lease::RemoteEntry>(&decision);
  if (remote != nullptr) flight.purge_sequence = remote->purge_sequence;
  if (remote != nullptr && remote->entry->selector->compute_variant(*fill.request) == remote->variant &&
      !remote->entry->find_narrower_selector(*fill.request)) {
    adopt_entry(fill, remote->entry, now);
    return AcquisitionStatus::flight_completed;
  }
  // No outcome below is that of the leader's own fetch, so the leader receives it as a waiter.
  if (fill.leader != nullptr) std::exchange(fill.leader, nullptr)->resume_waiting();
  if (remote != nullptr) {
    fill.complete_flight(coalesce::OtherVariantOutcome{remote->entry, remote->variant}, now);
  } else if (auto* outcome = std::get_if<coalesce::UnshareableOutcome>(&decision)) {
    adopt_outcome(fill, *outcome, now);
  } else if (is_miss) {
    fill.complete_flight(coalesce::RedisMissOutcome{}, now);
  } else {
    fill.complete_flight(coalesce::SelectorsChangedOutcome{}, now);
  }
  return AcquisitionStatus::flight_completed;
}

}  // namespace herdgate::cache
