// The fleet's keys and script calls. docs/fleet.md describes them; the scripts are in scripts/.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "base/time.hpp"
#include "redis/command.hpp"

namespace herdgate::fleet {

// Every key and channel of one fleet begins with its namespace.
class KeyNames {
 public:
  explicit KeyNames(const std::string& name_space) : prefix_{"herdgate:" + name_space + ':'} {}

  // The prefix of the Redis keys for the cache key `key`. Its hash tag is a digest, which hides `key`.
  std::string get_key_prefix(std::string_view key) const {
    return prefix_ + '{' + to_hex(as_bytes(sha256(key))) + "}:";
  }
  std::string get_log_prefix() const { return prefix_ + "{log}:"; }
  std::string get_replica_channel_prefix() const { return prefix_ + "replica:"; }
  std::string get_purge_channel() const { return prefix_ + "purges"; }

 private:
  std::string prefix_;
};

// Identifies one replica's fetch of one variant to the scripts.
struct LeaseParameters {
  std::string key_prefix;  // From KeyNames::get_key_prefix.
  std::string channel_prefix;
  Digest variant{};      // Keys the lease.
  Digest credentials{};  // Keys the hit-for-miss marker.
  std::string token;
  Duration lease{};
  std::optional<Digest> evicted_variant;  // The variant of a rejected entry that `finish` deletes.
  std::string rejected_ids;  // Space-separated ids of entries that the replica has or has rejected.
};

struct AcquireRequest {
  bool needs_lease = false;
  // Each selector with the request's variant under it. The lease's selector is first.
  std::vector<std::pair<std::string_view, Digest>> selectors;
  bool is_selector_known = false;  // The selectors in Redis do not override the lease's.
  // Outcomes after this time on Redis's clock apply to the request, unless `own_token` wrote them.
  std::uint64_t waiting_since = 0;
  std::string_view own_token;
  Duration promote_for{};
  std::size_t max_entry_size = 0;
  bool honors_marker = true;
  // The request can use a stale entry, so another replica's failure in the last second applies to it.
  bool has_fallback = false;
};

struct AcquireReply {
  enum class Kind {
    entry,
    stale,
    outcome,
    selectors,
    none,
    hit_for_miss,
    granted,
    taken_over,
    promoted,
    held
  };

  Kind kind = Kind::none;
  std::uint64_t time = 0;
  std::string detail;  // The outcome, the selectors, the marker's reason, or `cacheable` with `none`.
  // A fresh or stale entry, if Redis has one.
  std::string entry_id;
  std::string entry;
  Duration remaining_ttl{};  // Of the entry's key, or of the outcome's.
};

struct FinishRequest {
  std::string entry;
  std::string_view selector;
  Digest variant{};
  std::string outcome;  // For waiting replicas. The value `entry` means a copy of the entry.
  std::string_view marker;
  Duration marker_lifetime{};
  // If false, `marker` is set only if another replica waits, or has just reported the same outcome.
  bool is_marker_active = false;
};

// The outcome that tells waiting replicas to fetch without the lease.
inline constexpr std::string_view abandoned_outcome = "given-way";

// A replica's position in the purge log.
struct LogCursor {
  std::string epoch;
  std::uint64_t applied = 0;
  std::string nonce;  // Of the record `applied`.
};

struct LogPage {
  struct Record {
    std::uint64_t number;
    std::string nonce;
    std::string purge;
  };

  std::string epoch;
  std::uint64_t last = 0;
  std::vector<Record> records;
};

redis::Command make_acquire_command(const LeaseParameters& claim, const AcquireRequest& request);
redis::Command make_renew_command(const LeaseParameters& claim);
redis::Command make_finish_command(const LeaseParameters& claim, FinishRequest finish);
// The probe runs on the primary that owns the slot of `slot_key`.
redis::Command make_probe_command(const std::string& slot_key, const std::string& channel);
redis::Command make_sync_command(const KeyNames& names, const LogCursor& cursor, bool has_reconnected,
                                 std::vector<std::string> purges);

// A malformed reply is a `rejected` error.
std::expected<AcquireReply, redis::Error> parse_acquire_reply(redis::Reply reply);
std::expected<LogPage, redis::Error> parse_log_page(const redis::Reply& reply);

}  // namespace herdgate::fleet
