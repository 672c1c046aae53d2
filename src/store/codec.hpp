// The serialisation of entries for Redis; see docs/fleet.md. Times are durations, never timestamps, so
// replicas need no synchronised clocks.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/redis_storage.hpp"
#include "store/entry.hpp"
#include "store/purge_table.hpp"

namespace herdgate::store {

struct SerializedEntry {
  EntryPtr entry;
  policy::Variant variant{};
  LogPosition log_position;  // The purge log's position when the fetch started.
};

std::string encode(const SerializedEntry& serialized, policy::RedisRetention retention, TimePoint now);

// Returns the TTL that was set on the entry's Redis key, or zero if `text` is malformed.
Duration parse_encoded_ttl(std::string_view text);

// `encoded_at` is on this replica's clock. Returns nullopt if `text` is malformed or of another version.
std::optional<SerializedEntry> decode(std::string_view text, TimePoint encoded_at, MemoryBudget& budget);

}  // namespace herdgate::store
