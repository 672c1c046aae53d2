// Collects hashed tags from a route's settings and from the origin's response headers.
#pragma once

#include <algorithm>
#include <ranges>

#include "policy/purge_rules.hpp"
#include "store/purge.hpp"

namespace herdgate::store {

inline constexpr http::Names tag_headers{http::Name::surrogate_key, http::Name::cache_tag};

inline Tags get_route_tags(const policy::Request& request, policy::TagSetting setting) {
  return policy::expand_route_tags(request, setting) | std::views::transform(hash_tag) |
         std::ranges::to<Tags>();
}

// Also sorts `tags` and removes duplicates.
inline void add_response_tags(Tags& tags, const http::Head& response) {
  for (const http::Field field : response) {
    if (tag_headers.has(field.id)) add_tags(tags, field.value);
  }
  std::ranges::sort(tags);
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
}

}  // namespace herdgate::store
