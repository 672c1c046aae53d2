#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/entry.hpp"
#include "store/purge_table.hpp"

namespace herdgate::coalesce {

class Shard;
struct StreamingGroup;
struct WaitingGroup;

// What a group has learnt from Redis, passed from each of its flights to the next.
struct FleetState {
  std::vector<policy::SelectorPtr> selectors;  // The key's selectors in Redis.
  bool is_selector_known = false;  // The group's selector comes from an outcome, not from a guess.
  // A hit-for-miss marker must not stop a background refresh, since nothing else would clear the marker.
  bool is_refresh = false;
  unsigned correction_count = 0;    // How often Redis has returned other selectors.
  std::uint64_t waiting_since = 0;  // By Redis's clock.
  std::string own_token;            // The lease token of the group's last fetch.
};

// The obligation to get one response and to pass its outcome to Shard::complete_flight. Destroying an
// incomplete flight makes the next waiter the leader. A flight belongs to one thread, and must not be
// destroyed under a shard's lock.
class Flight {
 public:
  enum class Kind {
    shared,         // May have waiters, so it outlives its leader.
    promoted,       // Like `shared`, but started because an earlier flight exceeded `wait_timeout`.
    after_timeout,  // Its leader's `wait_timeout` passed. A shareable response still serves other waiters.
    uncoalesced,    // Has no waiters, since single flight does not apply to the request.
    hit_for_miss,   // Has no waiters, since its response is expected to be unshareable.
    lookup,         // Only queries Redis, since its leader's HEAD must not become a GET.
  };

  Flight(Shard& shard, Kind kind, store::PurgeSequence sequence)
      : purge_sequence{sequence}, shard_{shard}, kind_{kind} {}
  Flight(const Flight&) = delete;
  Flight& operator=(const Flight&) = delete;
  ~Flight();

  Shard& shard() const { return shard_; }
  Kind kind() const { return kind_; }
  bool may_have_waiters() const { return kind_ == Kind::shared || kind_ == Kind::promoted; }

  store::PurgeSequence purge_sequence;      // A later purge invalidates the response.
  store::EntryPtr stale_entry;              // The entry to revalidate, if any.
  store::PurgeSequence stale_sequence = 0;  // A later purge invalidates `stale_entry`.
  policy::SelectorPtr selector;             // Under which its waiters have the same variant.
  FleetState fleet_state;
  bool is_cacheable_in_redis = false;  // Redis has recorded a shareable response for the key.

  // The shard sets these. The groups' members are guarded by its lock.
  TimePoint marker_expires_at;
  std::shared_ptr<WaitingGroup> waiting_group;      // Until the outcome.
  std::shared_ptr<StreamingGroup> streaming_group;  // While requests may join the body.

 private:
  Shard& shard_;
  Kind kind_;
};

}  // namespace herdgate::coalesce
