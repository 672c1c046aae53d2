// Purges are recorded and applied lazily: an entry with an earlier sequence is checked on its next use. A
// purge therefore takes constant time, and also invalidates in-flight fetches. Thread-safe; its mutex is last
// in the lock order.
#pragma once

#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <shared_mutex>

#include "base/hash.hpp"
#include "store/purge.hpp"

namespace herdgate::store {

// A logical timestamp of this process's purges. The high bits count records of the fleet's purge log, and the
// low bits count local purges since the last record.
using PurgeSequence = std::uint64_t;

// A position in the fleet's purge log, comparable between replicas.
struct LogPosition {
  std::uint64_t epoch = 0;
  std::uint64_t number = 0;
};

enum class PurgeStatus { none, soft, hard };

class PurgeTable {
 public:
  // Keeps two generations of `generation_size` keys. An entry older than both counts as purged.
  explicit PurgeTable(std::size_t generation_size = 131072) : generation_size_{generation_size} {}

  PurgeSequence get_sequence() const { return sequence_.load(); }
  // Applies a local purge, which is not in the purge log.
  void apply(const Purge& purge);
  // Applies a log record. If `position` does not follow the last one, all entries count as purged.
  void apply(const Purge& purge, LogPosition position);
  // Records that every local purge has been read back from the log.
  void mark_all_logged();

  // Returns the strongest purge after `sequence` that matches `key` or `tags`.
  PurgeStatus get_status_since(PurgeSequence sequence, std::string_view key, TagSpan tags = {}) const;
  bool is_purged_since(PurgeSequence sequence, std::string_view key, TagSpan tags) const {
    return get_status_since(sequence, key, tags) != PurgeStatus::none;
  }
  std::uint64_t get_purge_count() const { return count_; }
  // Entries last checked before this sequence count as purged once the current generation fills.
  PurgeSequence get_next_floor() const;

  // Both return nullopt outside the range of log records that this replica has applied.
  std::optional<LogPosition> to_log_position(PurgeSequence sequence) const;
  std::optional<PurgeSequence> to_sequence(LogPosition position) const;

 private:
  static constexpr PurgeSequence no_ceiling = UINT64_MAX;

  struct Record {
    PurgeSequence hard = 0;
    PurgeSequence soft = 0;
  };

  struct PurgeKeyHash {
    std::size_t operator()(PurgeKey purge_key) const {
      return quick_hash({reinterpret_cast<const char*>(&purge_key), sizeof purge_key});
    }
  };

  struct Generation {
    boost::unordered_flat_map<PurgeKey, Record, PurgeKeyHash> records;
    std::map<std::uint32_t, PurgeSequence> prefix_sizes;  // The sequence of the last purge of each size.
  };

  void insert_record(const Purge& purge, PurgeSequence sequence);
  PurgeStatus look_up(PurgeKey purge_key, PurgeSequence sequence) const;

  std::size_t generation_size_;
  std::atomic<PurgeSequence> sequence_ = 0;
  std::atomic<std::uint64_t> count_ = 0;
  mutable std::shared_mutex mutex_;
  Generation current_;
  Generation previous_;
  PurgeSequence floor_ = 0;       // The last purge that has been discarded.
  PurgeSequence next_floor_ = 0;  // The last purge of `previous_`.

  // The contiguous range of applied log records: after `first_`, up to `last_`.
  std::optional<LogPosition> last_;
  std::uint64_t first_ = 0;
  PurgeSequence first_sequence_ = 0;
  // The sequence before the first local purge that is not yet logged, and so may follow any log position.
  PurgeSequence ceiling_ = no_ceiling;
};

}  // namespace herdgate::store
