// What request headers mean for sharing. docs/sharing.md prints these tables.
#pragma once

#include "http/head.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::policy {

enum class HeaderKind : std::uint8_t {
  keyed,            // Already part of the key.
  unkeyed,          // Differs between requests without changing the response.
  always_selected,  // Overrides the method, URL, host or scheme, or requests a fragment of a page.
  credential,       // Authenticates the client.
  identity,         // Names a tenant, locale, device or API version.
  negotiation,      // Chooses between representations of one resource.
  unknown,
};

inline constexpr http::Names negotiation_names{http::Name::accept, http::Name::accept_encoding,
                                               http::Name::accept_language, http::Name::origin};
inline constexpr http::Names keyed_names{http::Name::host,
                                         http::Name::forwarded,
                                         http::Name::x_forwarded_host,
                                         http::Name::x_forwarded_port,
                                         http::Name::x_forwarded_prefix,
                                         http::Name::x_forwarded_proto};
inline constexpr http::Names unkeyed_names =
    http::hop_by_hop | http::client_conditions | http::origin_conditions |
    http::Names{http::Name::cache_control, http::Name::pragma,          http::Name::via,
                http::Name::user_agent,    http::Name::x_forwarded_for, http::Name::x_real_ip};

HeaderKind classify_header(const http::Field& field);
// Also applies the route's `key` settings.
HeaderKind classify_header(const http::Field& field, const KeySettings& key);

inline http::Field make_field(std::string_view name) {
  return {http::parse_name(name), name, {}};
}

}  // namespace herdgate::policy
