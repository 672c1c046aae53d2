#pragma once

#include <functional>

#include "coalesce/dispatcher.hpp"

namespace herdgate::coalesce {

// A shareable response for the leader's variant.
struct ShareableOutcome {
  enum class Storage { stored, not_stored, too_large };

  store::EntryPtr entry;
  Storage storage = Storage::stored;
  // Set if the body is incomplete. Requests may join it until it is committed, too large or abandoned.
  std::shared_ptr<BroadcastBuffer> buffer;
  CachedResponse::Source source = CachedResponse::Source::flight;
};

// Another replica's response, which does not match the leader.
struct OtherVariantOutcome {
  store::EntryPtr entry;
  policy::Variant variant;
};

// Redis has other selectors for the key, which are now in the flight's `fleet_state`.
struct SelectorsChangedOutcome {};

// A `lookup` flight found no fresh entry in Redis. Its waiters select their miss action again.
struct RedisMissOutcome {};

// Completion updates `attempt_count` and `is_marker_active` of an UnshareableOutcome, for the report to
// Redis.
using FlightOutcome = std::variant<ShareableOutcome, std::reference_wrapper<UnshareableOutcome>,
                                   OtherVariantOutcome, SelectorsChangedOutcome, RedisMissOutcome>;

// Applies one flight's outcome to the store and the waiters. It lives under the shard's lock.
class FlightCompleter {
 public:
  // `request` is that of the flight's leader, which has left the group or has been demoted.
  FlightCompleter(ShardState& shard, Flight& flight, const policy::Request& request, TimePoint now,
                  Wakeups& wakeups)
      : shard_{shard}, flight_{flight}, request_{request}, now_{now}, wakeups_{wakeups} {}

  void complete(const ShareableOutcome& outcome);
  void complete(UnshareableOutcome& outcome);
  void complete(const OtherVariantOutcome& outcome);
  void complete(SelectorsChangedOutcome outcome);
  void complete(RedisMissOutcome outcome);

 private:
  bool is_entry_purged(const store::Entry& entry) const {
    return shard_.purges.is_purged_since(flight_.purge_sequence, request_.key.text, entry.tags());
  }
  void serve_waiters(const ShareableOutcome& outcome, const policy::Variant& variant, bool is_purged);
  void close_empty_groups(const policy::Selector& selector);
  void regroup_by_response(const store::Entry& entry, bool is_purged);
  void set_marker(UnshareableOutcome& outcome);

  ShardState& shard_;
  Flight& flight_;
  const policy::Request& request_;
  TimePoint now_;
  Wakeups& wakeups_;
  Dispatcher dispatcher_{shard_, now_};
  // Null if the flight is not coalesced.
  std::shared_ptr<WaitingGroup> group_ = WaiterRegistry::detach_flight(flight_);
};

}  // namespace herdgate::coalesce
