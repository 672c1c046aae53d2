#pragma once

#include <memory>

#include "fleet/purge_log.hpp"
#include "policy/router.hpp"
#include "store/purge_table.hpp"

namespace herdgate::fleet {

class Fleet;

// Adds a URL as it is given, and as any route would key it. An empty host means every host.
void add_url_to_purge(store::Purge& purge, const policy::Router& router, std::string_view host,
                      const std::string& target);

// Purges locally, and through `fleet` unless that is null. While the completion is pending, this replica may
// not have applied the purge. `signal` is raised when the completion completes, within one Redis timeout.
std::shared_ptr<PurgeCompletion> start_purge(store::Purge purge, store::PurgeTable& purges, Fleet* fleet,
                                             SignalPtr signal);

}  // namespace herdgate::fleet
