// A request's state in a shard, and the results of its look-up.
#pragma once

#include <boost/intrusive/list_hook.hpp>
#include <memory>
#include <string>
#include <variant>

#include "base/notifier.hpp"
#include "coalesce/broadcast_buffer.hpp"
#include "coalesce/flight.hpp"
#include "coalesce/unshareable_outcome.hpp"
#include "policy/miss_action.hpp"
#include "policy/reuse.hpp"
#include "store/entry.hpp"
#include "store/purge_table.hpp"

namespace herdgate::coalesce {

// There is no result yet. The waiter's signal is raised when there is one.
struct Wait {};

// The response to send.
struct CachedResponse {
  enum class Source { store, redis, flight, own_fetch };

  store::EntryPtr entry;
  std::unique_ptr<BroadcastReader> reader;  // Null if the entry's body is complete.
  Source source = Source::store;
  policy::Reuse reuse = policy::Reuse::fresh;  // Of an entry from the store.
  std::unique_ptr<Flight> refresh;             // A background refresh that the receiver must start.
  bool should_move_to_file = false;            // The receiver must call Shard::move_to_file.
};

// The request must run `flight`. Another flight's response may still arrive first.
struct Lead {
  std::unique_ptr<Flight> flight;
};

// The request is forwarded unchanged, and its response is not cached.
struct Pass {};

using LookupResult = std::variant<Wait, CachedResponse, Lead, Pass, ErrorResponse>;

// Why the store had no response, in the terms of Cache-Status (RFC 9211).
struct MissDetail {
  enum class Kind { uri, vary, stale, unshared };

  Kind kind = Kind::uri;
  policy::UnshareableReason reason = policy::UnshareableReason::none;
  std::string splitting_header;
};

struct KeyWaiters;
using KeyWaitersHook = boost::intrusive::list_base_hook<boost::intrusive::tag<KeyWaiters>>;

// Its owner sets the first two members. The rest is guarded by the shard's lock until `result` is final.
struct Waiter : boost::intrusive::list_base_hook<>, KeyWaitersHook {
  const policy::Request* request = nullptr;
  SignalPtr signal;

  MissDetail miss;
  store::PurgeSequence arrival_sequence = 0;
  std::shared_ptr<WaitingGroup> group;
  KeyWaiters* key_waiters = nullptr;  // Set while `group` is.
  policy::MissAction miss_action = policy::MissAction::join_or_fill;
  bool has_looked_in_redis = false;
  bool is_leading = false;
  bool has_restarted_lookup = false;
  std::unique_ptr<Flight> flight;  // To lead. Cleared by `take_result`.
  LookupResult result;             // Final. Cleared by `take_result`.
};

}  // namespace herdgate::coalesce
