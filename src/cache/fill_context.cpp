#include "cache/fill_context.hpp"

namespace herdgate::cache {

void FillContext::deliver(FillResult&& result) {
  schedule_leader_wakeup();
  if (leader != nullptr) std::exchange(leader, nullptr)->complete_fill(std::move(result));
}

void FillContext::evict_stale_if_replaced(const policy::Replacement& response) const {
  if (!flight->stale_entry) return;
  const store::Entry& stale = *flight->stale_entry;
  const policy::StaleEntryState state{*stale.selector, stale.status, stale.freshness.is_always_revalidated()};
  if (!policy::should_evict_stale(*request, state, response)) return;
  const auto variant = stale.selector->compute_variant(*request);
  shard().remove_entry(request->key, variant, stale.id);
  if (lease) lease->schedule_eviction(variant);
}

}  // namespace herdgate::cache
