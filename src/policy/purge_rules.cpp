#include "policy/purge_rules.hpp"

#include <ranges>

#include "base/text.hpp"
#include "policy/rewrite.hpp"

namespace herdgate::policy {
namespace {

void expand_tag_templates(std::vector<std::string>& tags, const std::vector<std::string>& patterns,
                          const PathPattern& path, const Segments& segments) {
  for (std::string_view pattern : patterns) {
    std::string tag;
    while (!pattern.empty()) {
      tag += take_until(pattern, '{');
      const auto name = take_until(pattern, '}');
      for (const auto& [segment, value] : std::views::zip(path.segments(), segments)) {
        if (segment.is_parameter && segment.text == name) tag += value;
      }
    }
    tags.push_back(std::move(tag));
  }
}

}  // namespace

std::vector<std::string> expand_route_tags(const Request& request, TagSetting setting) {
  std::vector<std::string> tags;
  if ((request.route->settings.*setting).empty() && request.alternate_route == nullptr) return tags;
  const Path path{request.head.target};
  expand_tag_templates(tags, request.route->settings.*setting, request.route->path, path.segments());
  if (const Route* other = request.alternate_route)
    expand_tag_templates(tags, other->settings.*setting, other->path, path.resolve_segments());
  return tags;
}

std::string decode_target(std::string_view target) {
  std::string decoded;
  // Decodes one escape at a time, since a query may also contain a bare `%`.
  while (!target.empty()) {
    const bool may_be_escape = target.starts_with('%') && target.size() >= 3;
    const auto byte = may_be_escape ? parse_number<std::uint8_t>(target.substr(1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : target.front();
    target.remove_prefix(byte ? 3 : 1);
  }
  std::ranges::replace(decoded, '+', ' ');
  return decoded;
}

std::string canonicalize_target(std::string_view target) {
  std::string canonical;
  const Path path{target};
  for (const auto segment : path.resolve_segments()) append_lower(canonical += '/', segment);
  if (const auto query = split_once(target, '?').second; !query.empty())
    (canonical += '?') += decode_target(query);
  return canonical;
}

Freshness apply_soft_purge(Freshness freshness, TimePoint now) {
  // A lifetime of zero would prevent requests from sharing the next fetch.
  freshness.lifetime = std::min(freshness.lifetime, std::max<Duration>(freshness.get_age(now), 1ms));
  freshness.must_revalidate = freshness.is_soft_purged = true;
  return freshness;
}

std::set<std::string> list_keyed_targets(const Router& router, const std::string& target) {
  std::set<std::string> targets{target};
  if (!target.contains('?')) return targets;
  for (const KeySettings* rule : router.query_rules()) {
    std::string rewritten = target;
    rewrite_query(rewritten, *rule);
    targets.insert(std::move(rewritten));
  }
  return targets;
}

}  // namespace herdgate::policy
