// Which responses a purge matches, and what a soft purge does to them.
#pragma once

#include <set>

#include "policy/freshness.hpp"
#include "policy/request.hpp"
#include "policy/router.hpp"

namespace herdgate::policy {

using TagSetting = std::vector<std::string> RouteSettings::*;

// Expands `setting` (`tags` or `evicts`) of the request's route and of its alternate route, if any.
std::vector<std::string> expand_route_tags(const Request& request, TagSetting setting);

// `/a%40b` and `/a@b` have different cache keys, but an origin treats them as one URL, and so must a purge.
std::string decode_target(std::string_view target);
// Also normalises letter case, a trailing slash and dot segments, which many origins ignore.
std::string canonicalize_target(std::string_view target);

// Returns `target` as given, and as any route would key it. A prefix, a forwarded host or another letter case
// can hide which route cached the URL.
std::set<std::string> list_keyed_targets(const Router& router, const std::string& target);

// Expires the response at `now` at the latest, so that its stale windows start there.
Freshness apply_soft_purge(Freshness freshness, TimePoint now);

}  // namespace herdgate::policy
