#include "fleet/purger.hpp"

#include "fleet/fleet.hpp"
#include "policy/purge_rules.hpp"

namespace herdgate::fleet {

void add_url_to_purge(store::Purge& purge, const policy::Router& router, std::string_view host,
                      const std::string& target) {
  for (const auto& form : policy::list_keyed_targets(router, target)) purge.add_url(host, form);
}

std::shared_ptr<PurgeCompletion> start_purge(store::Purge purge, store::PurgeTable& purges, Fleet* fleet,
                                             SignalPtr signal) {
  auto completion = std::make_shared<PurgeCompletion>();
  completion->signal = std::move(signal);
  if (fleet != nullptr) {
    fleet->purge(std::move(purge), completion);
  } else {
    purges.apply(purge);
    completion->scope = PurgeCompletion::Scope::fleet;
  }
  return completion;
}

}  // namespace herdgate::fleet
