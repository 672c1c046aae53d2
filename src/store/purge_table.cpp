#include "store/purge_table.hpp"

#include <algorithm>
#include <mutex>

#include "base/assert.hpp"
#include "base/text.hpp"
#include "policy/purge_rules.hpp"

namespace herdgate::store {
namespace {

constexpr PurgeSequence sequences_per_record = PurgeSequence{1} << 24U;

}  // namespace

void PurgeTable::apply(const Purge& purge) {
  const std::scoped_lock lock{mutex_};
  ceiling_ = std::min(ceiling_, get_sequence());
  insert_record(purge, sequence_ + 1);
  // The low bits have overflowed, so sequences no longer map to log positions.
  if (sequence_ % sequences_per_record == 0) last_.reset();
}

void PurgeTable::apply(const Purge& purge, LogPosition position) {
  const std::scoped_lock lock{mutex_};
  if (!last_ || last_->epoch != position.epoch || last_->number + 1 != position.number) {
    first_ = position.number - 1;
    floor_ = next_floor_ = first_sequence_ = (sequence_ / sequences_per_record + 1) * sequences_per_record;
  }
  last_ = position;
  insert_record(purge, first_sequence_ + (position.number - first_) * sequences_per_record);
}

void PurgeTable::mark_all_logged() {
  const std::scoped_lock lock{mutex_};
  ceiling_ = no_ceiling;
}

void PurgeTable::insert_record(const Purge& purge, PurgeSequence sequence) {
  HERDGATE_ASSERT(sequence > sequence_);
  if (current_.records.size() >= generation_size_) {
    std::swap(previous_, current_);
    current_.records.clear();
    current_.prefix_sizes.clear();
    floor_ = std::exchange(next_floor_, std::max(next_floor_, sequence_.load()));
  }
  for (const PurgeKey purge_key : purge.keys) {
    Record& record = current_.records[purge_key];
    (purge.is_soft ? record.soft : record.hard) = sequence;
  }
  if (purge.prefix_size > 0) current_.prefix_sizes[purge.prefix_size] = sequence;
  ++count_;
  sequence_ = sequence;
}

PurgeStatus PurgeTable::look_up(PurgeKey purge_key, PurgeSequence sequence) const {
  PurgeStatus purged = PurgeStatus::none;
  for (const Generation* generation : {&current_, &previous_}) {
    const auto found = generation->records.find(purge_key);
    if (found == generation->records.end()) continue;
    if (found->second.hard > sequence) return PurgeStatus::hard;
    if (found->second.soft > sequence) purged = PurgeStatus::soft;
  }
  return purged;
}

PurgeStatus PurgeTable::get_status_since(PurgeSequence sequence, std::string_view key, TagSpan tags) const {
  if (sequence >= get_sequence()) return PurgeStatus::none;
  const policy::KeyUrl url{key};
  // Users purge the public URL, which includes the prefix that a front proxy has stripped.
  const auto public_target = url.prefix.empty() ? "" : std::string{url.prefix}.append(url.target);
  const auto forwarded_host = to_lower(url.forwarded_host);

  const std::shared_lock lock{mutex_};
  if (sequence < floor_) return PurgeStatus::hard;
  PurgeStatus purged = look_up(Purge::all_key, sequence);
  const auto check = [&](PurgeKey purge_key) { purged = std::max(purged, look_up(purge_key, sequence)); };
  const auto check_hosts = [&](Purge::Kind kind, std::string_view text) {
    check(hash_location(Purge::any_host, kind, text));
    check(hash_location(url.host, kind, text));
    if (!forwarded_host.empty()) check(hash_location(forwarded_host, kind, text));
  };
  const auto check_target = [&](std::string_view target) {
    check_hosts(Purge::Kind::url, policy::canonicalize_target(target));
    if (current_.prefix_sizes.empty() && previous_.prefix_sizes.empty()) return;
    const auto decoded = policy::decode_target(target);
    for (const Generation* generation : {&current_, &previous_}) {
      for (const auto& [size, last] : generation->prefix_sizes) {
        if (size > decoded.size()) break;
        if (last > sequence) check_hosts(Purge::Kind::prefix, std::string_view{decoded}.substr(0, size));
      }
    }
  };
  std::ranges::for_each(tags, check);
  check_target(url.target);
  if (!public_target.empty()) check_target(public_target);
  return purged;
}

PurgeSequence PurgeTable::get_next_floor() const {
  const std::shared_lock lock{mutex_};
  return next_floor_;
}

std::optional<LogPosition> PurgeTable::to_log_position(PurgeSequence sequence) const {
  const std::shared_lock lock{mutex_};
  if (!last_ || sequence < first_sequence_) return std::nullopt;
  return LogPosition{last_->epoch, first_ + (sequence - first_sequence_) / sequences_per_record};
}

std::optional<PurgeSequence> PurgeTable::to_sequence(LogPosition position) const {
  const std::shared_lock lock{mutex_};
  if (!last_ || position.epoch != last_->epoch || position.number < first_) return std::nullopt;
  // Clamped to this replica's position, or the next local purge would appear to precede the entry.
  return std::min(
      ceiling_, first_sequence_ + (std::min(position.number, last_->number) - first_) * sequences_per_record);
}

}  // namespace herdgate::store
