#pragma once

#include "cache/context.hpp"
#include "cache/fill_leader.hpp"
#include "policy/stale.hpp"

namespace herdgate::cache {

// What the stages of one fill share. Destroying it releases the lease and then the flight.
struct FillContext {
  coalesce::Shard& shard() const { return flight->shard(); }
  void complete_flight(const coalesce::FlightOutcome& outcome, TimePoint now) const {
    shard().complete_flight(*flight, outcome, *request, now);
  }

  void remove_leader_from_group() const {
    if (leader != nullptr) leader->leave_group();
  }
  void schedule_leader_wakeup() {
    if (leader != nullptr) pending_wakeup = &leader->owner();
  }
  // Does nothing without a leader.
  void deliver(FillResult&& result);
  // Applies policy::should_evict_stale to the flight's stale entry, locally and in Redis.
  void evict_stale_if_replaced(const policy::Replacement& response) const;

  WorkerContextPtr worker;
  RequestPtr request;
  std::unique_ptr<coalesce::Flight> flight;
  FillLeader* leader = nullptr;         // Null for a refresh, and once the leader has its result or has left.
  std::unique_ptr<fleet::Lease> lease;  // Null without Redis.
  Waker* pending_wakeup = nullptr;
};

}  // namespace herdgate::cache
