#include "policy/write_purge.hpp"

namespace herdgate::policy {

std::optional<WritePurge> select_write_purge(const Request& write, const http::Head* response) {
  using http::Name;
  if (response != nullptr && response->status / 100 == 4) return std::nullopt;
  // A write that failed may still have been committed.
  WritePurge purge{.is_soft = response == nullptr || response->status >= 500};
  // A load balancer may give each replica its own Host, and then only the forwarded host is common to all.
  const auto add_target = [&](const std::string& target) {
    purge.urls.push_back({write.host, target});
    if (!write.public_host.empty()) purge.urls.push_back({write.public_host, target});
  };
  add_target(write.head.target);
  for (const Name name : {Name::location, Name::content_location}) {
    if (response == nullptr || !response->has(name)) continue;
    const auto url = http::resolve_reference(write.head.target, response->get(name));
    // One site must not be able to purge another site's entries.
    const auto is_host = [&](std::string_view host) {
      return iequals(http::strip_default_port(url->authority), http::strip_default_port(host));
    };
    if (url && (url->authority.empty() || is_host(write.host) || is_host(write.head.get(Name::host)) ||
                is_host(write.public_host))) {
      add_target(url->target);
    }
  }
  return purge;
}

}  // namespace herdgate::policy
