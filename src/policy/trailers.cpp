#include "policy/trailers.hpp"

#include "base/text.hpp"
#include "policy/headers.hpp"
#include "policy/response_headers.hpp"

namespace herdgate::policy {
namespace {

bool is_forbidden_trailer(const http::Field& field) {
  // A field with an http::Name controls framing, routing, authentication, caching or the content's format,
  // so it must precede the content. Only ETag is defined for trailers too.
  if (field.id != http::Name::other) return field.id != http::Name::etag;
  constexpr auto forbidden_names = std::to_array<std::string_view>(
      {"cache-status", "content-disposition", "content-language", "set-cookie2", "www-authenticate"});
  return std::ranges::any_of(forbidden_names, [&](auto name) { return iequals(name, field.name); });
}

}  // namespace

void remove_forbidden_trailers(http::Head& trailers, std::string_view connection_options) {
  if (!connection_options.empty()) trailers.add(http::Name::connection, connection_options);
  trailers.remove_hop_by_hop();
  trailers.remove_if(is_forbidden_trailer);
}

http::Head select_shared_trailers(http::Head trailers, const Request& leader) {
  const auto selector = leader.route->get_selector(Selector::Scope::none);
  trailers.remove_if([&](const http::Field& field) {
    return is_for_leader_only(field, leader, *selector) ||
           classify_header(field, leader.route->settings.key) == HeaderKind::credential;
  });
  return trailers;
}

}  // namespace herdgate::policy
