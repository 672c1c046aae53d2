#include "store/store.hpp"

#include <ranges>

#include "policy/hit_for_miss.hpp"
#include "policy/purge_rules.hpp"

namespace herdgate::store {
namespace {

constexpr std::uint32_t min_hits_for_file = 4;

EntryPtr copy_as_soft_purged(const Entry& entry, TimePoint now) {
  auto copy = entry.copy();
  copy->freshness = policy::apply_soft_purge(entry.freshness, now);
  return copy;
}

}  // namespace

KeyRecord& Store::find_or_add(const policy::Key& key) {
  KeyRecord& key_record = slots_.find_or_add(key);
  if (key_record.get_slot_count() == 0) update_stored_bytes(SlotTable::get_memory_size(key_record), 0);
  return key_record;
}

Slot& Store::find_or_add(const SlotId& id) {
  if (Slot* existing = slots_.find(id)) return *existing;
  Slot& slot = slots_.add(id);
  update_stored_bytes(SlotTable::get_memory_size(slot), 0);
  eviction_.add(slot);
  set_entry(slot, nullptr);
  if (!id.is_marker) ++entry_count_;
  return slot;
}

void Store::set_entry(Slot& slot, EntryPtr entry) {
  const auto get_cost = [](const EntryPtr& each) { return each ? each->get_memory_size() : 0; };
  const auto get_body_cost = [](const EntryPtr& each) { return each ? each->body->get_memory_size() : 0; };
  const auto cost = get_cost(entry);
  update_stored_bytes(cost, get_cost(slot.entry));
  budget_.bodies_stored += get_body_cost(entry) - get_body_cost(slot.entry);
  eviction_.set_cost(slot, cost + (SlotTable::is_first(slot) ? SlotTable::get_memory_size(*slot.key_record)
                                                             : SlotTable::get_memory_size(slot)));
  slot.entry = std::move(entry);
}

bool Store::apply_purges(Slot& slot, TimePoint now) const {
  // Read before the check, so that the next call applies a concurrent purge.
  const PurgeSequence current_sequence = purges_.get_sequence();
  if (slot.checked_sequence >= current_sequence) return true;
  const PurgeStatus purged =
      purges_.get_status_since(slot.checked_sequence, slot.key_record->key(), slot.entry->tags());
  if (purged == PurgeStatus::hard) return false;
  if (purged == PurgeStatus::soft && !slot.entry->freshness.is_soft_purged)
    slot.entry = copy_as_soft_purged(*slot.entry, now);
  slot.checked_sequence = current_sequence;
  return true;
}

StoreLookup Store::find(const policy::Request& request, TimePoint now) {
  StoreLookup found;
  KeyRecord* key_record = slots_.find(request.key);
  const KeyHistory::Record* record = history_.find(request.key.hash);
  const policy::Selector* past_vary = record != nullptr ? record->vary.get() : nullptr;
  if (key_record == nullptr || key_record->get_entry_count() == 0) found.selector = past_vary;
  if (key_record == nullptr) return found;

  auto selectors = key_record->get_selectors();
  const auto entry_selector_count = selectors.size();
  if (past_vary != nullptr) selectors.push_back(past_vary);
  for (const policy::Selector* selector : selectors | std::views::take(entry_selector_count)) {
    Slot* slot = slots_.find({key_record, selector->compute_variant(request), false});
    if (slot == nullptr) continue;
    if (!apply_purges(*slot, now)) {
      // `erase` may destroy the key record. Its selector is still needed to group the next misses.
      policy::SelectorPtr last_known = selector;
      erase(*slot);
      found = find(request, now);
      if (!found.entry) {
        found.selector = std::move(last_known);
        found.splitting_header.clear();
      }
      return found;
    }
    if (auto narrower = slot->entry->find_narrower_selector(request, {selectors.data(), selectors.size()})) {
      found.splitting_header = policy::find_added_name(*selector, *narrower);
      found.selector = std::move(narrower);
      continue;
    }
    slot->touch();
    hot_keys_.count_hit(*slot);
    const auto reuse = policy::select_reuse(slot->entry->freshness, request, now);
    if (reuse == policy::Reuse::fresh || !found.entry || found.entry->fetched_at < slot->entry->fetched_at) {
      found.entry = slot->entry;
      found.reuse = reuse;
      found.backoff_until = slot->deadline;
      found.is_failing = slot->is_failing;
    }
    if (reuse != policy::Reuse::fresh) continue;
    found.should_move_to_file = slot->hits >= min_hits_for_file && slot->entry->body->should_move_to_file() &&
                                !slot->is_moved_to_file;
    if (found.should_move_to_file) slot->is_moved_to_file = true;
    return found;
  }
  complete_miss(*key_record, request, now, found);
  return found;
}

void Store::complete_miss(KeyRecord& key_record, const policy::Request& request, TimePoint now,
                          StoreLookup& found) {
  if (key_record.get_marker_count() > 0) {
    if (Slot* slot = slots_.find({&key_record, request.get_credential_variant(), true});
        slot != nullptr && now < slot->deadline) {
      slot->touch();
      if (slot->is_marker_active) found.marker = {slot->deadline, slot->reason};
    }
  }
  if (found.entry) {
    found.selector = found.entry->selector;
  } else if (key_record.get_entry_count() > 0) {
    if (found.selector) return;  // Keep the narrower selector that `find` derived from an entry.
    found.selector = key_record.get_selectors().front();
    found.splitting_header = policy::find_splitting_header(key_record.get_header_digests(),
                                                           found.selector->compute_header_digests(request));
  } else if (policy::is_predicted_per_user(key_record.get_marker_count())) {
    found.selector =
        request.route->get_selector(policy::Selector::Scope::credentials,
                                    found.selector ? found.selector->names() : std::vector<std::string>{});
    found.is_per_user = true;
  }
}

bool Store::put(const policy::Request& request, EntryPtr entry, PurgeSequence sequence,
                std::optional<TimePoint> stale_from) {
  const PurgeSequence current_sequence = purges_.get_sequence();
  const PurgeStatus purged = purges_.get_status_since(sequence, request.key.text, entry->tags());
  if (purged > (stale_from ? PurgeStatus::soft : PurgeStatus::none)) return false;
  if (purged == PurgeStatus::soft) entry = copy_as_soft_purged(*entry, *stale_from);
  KeyRecord& key_record = find_or_add(request.key);
  for (const policy::Selector* selector : key_record.get_selectors()) {
    const Slot* other = slots_.find({&key_record, selector->compute_variant(request), false});
    if (other != nullptr && other->entry->fetched_at > entry->fetched_at) return false;
  }
  Slot& slot = find_or_add({&key_record, entry->selector->compute_variant(request), false});
  if (slot.entry && slot.entry->fetched_at > entry->fetched_at) return false;

  const auto cost_before = SlotTable::get_memory_size(key_record);
  key_record.record_entry(entry->selector, entry->selector->compute_header_digests(request));
  update_stored_bytes(SlotTable::get_memory_size(key_record), cost_before);
  set_entry(slot, std::move(entry));
  slot.checked_sequence = current_sequence;
  slot.deadline = {};
  slot.is_moved_to_file = false;
  return true;
}

Slot* Store::find_entry(const policy::Key& key, const policy::Variant& variant) const {
  KeyRecord* key_record = slots_.find(key);
  return key_record == nullptr ? nullptr : slots_.find({key_record, variant, false});
}

void Store::remove_entry(const policy::Key& key, const policy::Variant& variant, std::uint64_t id) {
  if (Slot* slot = find_entry(key, variant); slot != nullptr && slot->entry->id == id) erase(*slot);
}

void Store::swap_body(const policy::Key& key, const policy::Variant& variant, const Block& old,
                      BlockPtr body) {
  Slot* slot = find_entry(key, variant);
  if (slot == nullptr || slot->entry->body.get() != &old) return;
  auto copy = slot->entry->copy();
  copy->body = std::move(body);
  set_entry(*slot, std::move(copy));
}

void Store::start_refresh_backoff(const policy::Key& key, const policy::Variant& variant, TimePoint until,
                                  bool is_failing) {
  if (Slot* slot = find_entry(key, variant)) {
    slot->deadline = until;
    slot->is_failing = is_failing;
  }
}

bool Store::set_marker(const policy::Key& key, const policy::Variant& credentials, HitForMissMarker marker,
                       TimePoint now) {
  Slot& slot = find_or_add({&find_or_add(key), credentials, true});
  const bool follows_unshareable = now < slot.deadline && policy::confirms_next_marker(slot.reason);
  slot.is_marker_active = marker.is_active || follows_unshareable;
  slot.deadline = marker.expires_at;
  slot.reason = marker.reason;
  history_.set_cacheable(key.hash, false);
  return slot.is_marker_active;
}

bool Store::is_known_cacheable(const policy::Key& key) const {
  const KeyRecord* key_record = slots_.find(key);
  const KeyHistory::Record* record = history_.find(key.hash);
  return (key_record != nullptr && key_record->get_entry_count() > 0) ||
         (record != nullptr && record->is_cacheable);
}

void Store::clear_marker(const policy::Request& request) {
  record_cacheable(request.key);
  KeyRecord* key_record = slots_.find(request.key);
  if (key_record == nullptr || key_record->get_marker_count() == 0) return;
  if (Slot* slot = slots_.find({key_record, request.get_credential_variant(), true})) erase(*slot);
}

void Store::erase(Slot& slot) {
  const KeyRecord& key_record = *slot.key_record;
  set_entry(slot, nullptr);
  update_stored_bytes(0, SlotTable::get_memory_size(slot) +
                             (key_record.get_slot_count() == 1 ? SlotTable::get_memory_size(key_record) : 0));
  if (!slot.is_marker) {
    --entry_count_;
    if (key_record.get_entry_count() == 1) {
      const auto key_hash = quick_hash(key_record.key());
      history_.set_cacheable(key_hash, true);
      history_.add_vary(key_hash, key_record.get_selectors().front());
    }
  }
  hot_keys_.remove(slot);
  eviction_.remove(slot);
  slots_.erase(slot);
}

bool Store::try_evict(QueueId queue, bool is_forced) {
  Evictable* victim = eviction_.examine_oldest(queue, is_forced);
  if (victim == nullptr) return false;
  auto& slot = static_cast<Slot&>(*victim);
  if (slot.entry) ++eviction_count_;
  erase(slot);
  return true;
}

bool Store::sweep_batch(EvictionQueues::Cursor& cursor, bool decays_hits, TimePoint now) {
  for (std::size_t visited = 0; visited < scan_batch_size; ++visited) {
    auto* slot = static_cast<Slot*>(eviction_.advance_scan(cursor));
    if (slot == nullptr) return false;
    if (decays_hits) hot_keys_.decay_hits(*slot);
    if (slot->is_marker ? slot->deadline <= now : !apply_purges(*slot, now)) erase(*slot);
  }
  return true;
}

bool Store::find_entries_in_batch(EvictionQueues::Cursor& cursor, std::string_view target, TimePoint now,
                                  std::size_t max_count, std::vector<EntryInfo>& entry_infos) {
  for (std::size_t visited = 0; visited < scan_batch_size; ++visited) {
    const Evictable* item = eviction_.advance_scan(cursor);
    if (item == nullptr || entry_infos.size() >= max_count) return false;
    const auto& slot = static_cast<const Slot&>(*item);
    const auto key = slot.key_record->key();
    if (policy::KeyUrl{key}.target != target) continue;
    const auto purged = slot.entry ? purges_.get_status_since(slot.checked_sequence, key, slot.entry->tags())
                                   : PurgeStatus::none;
    if (slot.is_marker ? slot.deadline <= now : purged == PurgeStatus::hard) continue;
    const bool is_soft_purged =
        purged == PurgeStatus::soft || (slot.entry && slot.entry->freshness.is_soft_purged);
    entry_infos.push_back({std::string{key}, slot.variant, slot.entry, slot.reason, is_soft_purged, slot.hits,
                           policy::HeaderDigests{slot.key_record->get_header_digests()}});
  }
  return true;
}

}  // namespace herdgate::store
