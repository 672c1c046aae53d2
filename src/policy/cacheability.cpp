#include "policy/cacheability.hpp"

#include "base/text.hpp"
#include "http/conditional.hpp"
#include "policy/header_patterns.hpp"
#include "policy/headers.hpp"
#include "policy/implied_vary.hpp"
#include "policy/response_headers.hpp"

namespace herdgate::policy {
namespace {

using http::Name;
using Scope = Selector::Scope;

constexpr std::array<std::string_view, reason_count> reason_names{
    "",        "no-store",     "private",     "vary-star",     "set-cookie", "credential",
    "partial", "event-stream", "no-lifetime", "authorization", "status",     "zero-lifetime"};

// These describe one request or one client, whatever lifetime comes with them (RFC 6585 for the last four).
bool is_request_specific_status(unsigned status) {
  constexpr std::array statuses{304, 407, 408, 411, 412, 413, 416, 417, 421, 428, 429, 431, 511};
  return std::ranges::contains(statuses, static_cast<int>(status));
}

bool is_understood_status(unsigned status) {
  constexpr std::array statuses{200, 203, 204, 300, 301, 302, 303, 307, 308, 404, 405, 410, 414, 501};
  return std::ranges::contains(statuses, static_cast<int>(status));
}

// Returns a reason that no setting overrides, or `none`.
UnshareableReason find_unconditional_reason(const Request& request, const http::Head& response,
                                            const http::CacheControl& control) {
  if (response.has(Name::set_cookie)) return UnshareableReason::set_cookie;
  if (!find_issued_credential(response, request).empty()) return UnshareableReason::credential;
  // `must-understand` overrides `no-store` for a known status, and implies it for any other.
  if (control.must_understand ? !is_understood_status(response.status) : control.no_store)
    return UnshareableReason::no_store;
  if (response.status == 206) return UnshareableReason::partial;
  if (is_event_stream(response)) return UnshareableReason::event_stream;
  // A malformed Vary is treated as `*`.
  bool varies_on_anything = false;
  response.for_each_member(Name::vary, [&](std::string_view name) {
    varies_on_anything = varies_on_anything || name == "*" || !http::is_token(name);
  });
  if (varies_on_anything) return UnshareableReason::vary_star;
  return is_request_specific_status(response.status) ? UnshareableReason::status : UnshareableReason::none;
}

Cacheability make_unshareable(unsigned status, UnshareableReason reason) {
  if (status == 429 || status >= 500) return {ResponseClass::origin_failure, reason};
  return {status >= 400 ? ResponseClass::client_error : ResponseClass::unshareable, reason};
}

SelectorPtr make_selector(const Request& request, const http::Head& response, Scope scope) {
  const Route& route = *request.route;
  std::vector<std::string> names;
  response.for_each_member(Name::vary, [&](std::string_view name) { names.emplace_back(name); });
  if (response.has(Name::content_encoding)) names.emplace_back("accept-encoding");
  const auto stated =
      route.get_selector(route.settings.share == Share::everyone ? Scope::none : scope, std::move(names));
  return stated->merge(Scope::none, find_implied_vary(response, request, *stated));
}

// A name in an entry's selector persists for its key, but a scope does not. An error response's Vary names
// are therefore replaced by the widest scope wherever that scope covers them.
SelectorPtr replace_names_by_scope(const Selector& selector, const Request& request, const Selector& known) {
  auto names = selector.names();
  const auto removed_count = std::erase_if(names, [&](const std::string& name) {
    const auto kind = classify_header(make_field(name), request.route->settings.key);
    return kind != HeaderKind::unkeyed && name != "accept-encoding" &&
           !contains_header(known.names(), name) && request.route->settings.share != Share::everyone;
  });
  return removed_count == 0 ? &selector
                            : request.route->get_selector(Scope::all_but_unkeyed, std::move(names));
}

}  // namespace

Cacheability classify_response(const Request& request, const http::Head& response, const Timing& timing) {
  const RouteSettings& route = request.route->settings;
  const unsigned status = response.status;
  const OriginDirectives directives = parse_origin_directives(response, route, timing.wall);
  const http::CacheControl& control = directives.control;
  const auto& stated = directives.lifetime;
  const auto reason = find_unconditional_reason(request, response, control);
  if (reason != UnshareableReason::none) return make_unshareable(status, reason);

  const bool is_public = control.is_public || control.s_maxage;
  const bool is_personal = control.is_private || (request.head.has(Name::authorization) && !is_public);
  if (is_personal && !(route.share == Share::per_user && request.has_credential())) {
    return make_unshareable(
        status, control.is_private ? UnshareableReason::is_private : UnshareableReason::authorization);
  }

  const auto lifetime = stated ? stated : get_route_lifetime(route, status);
  if (!lifetime) {
    return make_unshareable(status, status < 300 || is_not_found(status) ? UnshareableReason::no_lifetime
                                                                         : UnshareableReason::status);
  }

  // Without an explicit lifetime, a wrong selector must cause a miss and not a leak. The same applies to a
  // 4xx response, which any of the leader's headers may have caused.
  const bool needs_widest_scope = !stated || is_personal || (status / 100 == 4 && !is_not_found(status));
  const Freshness freshness = compute_freshness(response, directives, *lifetime, route, timing);
  // Such an origin checks each request, and may give two users' files one ETag, made of their size and time.
  const bool is_for_all_clients = is_public && !freshness.is_always_revalidated();
  const Scope scope = needs_widest_scope   ? Scope::all_but_unkeyed
                      : is_for_all_clients ? Scope::none
                                           : Scope::credentials;

  Cacheability cacheability{ResponseClass::shareable, UnshareableReason::none,
                            !freshness.is_always_revalidated()};
  if (stated && freshness.is_always_revalidated()) {
    cacheability = make_unshareable(status, UnshareableReason::zero_lifetime);
    cacheability.is_storable =
        status < 400 && (http::has_validator(response) || freshness.stale_if_error > 0s);
  }
  cacheability.selector = make_selector(request, response, scope);
  cacheability.freshness = freshness;
  return cacheability;
}

Cacheability apply_key_state(Cacheability cacheability, const Request& request, unsigned status,
                             const KeyState& key_state) {
  constexpr std::size_t max_selector_size = 4096;
  if (!cacheability.selector) return cacheability;
  const bool is_shareable = cacheability.response_class == ResponseClass::shareable;
  // Storing it for one client would make all other clients' headers select too.
  if (is_shareable && status / 100 == 4 && key_state.replaces_public_entry &&
      cacheability.selector->scope() != Scope::none) {
    return make_unshareable(status, UnshareableReason::status);
  }
  if (status >= 500)
    cacheability.selector = replace_names_by_scope(*cacheability.selector, request, key_state.selector);
  // Error responses usually omit Vary, and would shadow every variant.
  const bool takes_scope = is_shareable && status >= 500 && key_state.is_scope_known;
  // Some origins name a header in Vary only on the responses to requests that have it. Origin is exempt,
  // since every use of a response checks it against Access-Control-Allow-Origin.
  auto names = key_state.selector.names();
  if (status < 500) std::erase(names, "origin");
  cacheability.selector =
      cacheability.selector->merge(takes_scope ? key_state.selector.scope() : Scope::none, std::move(names));
  return cacheability.selector->text().size() > max_selector_size
             ? make_unshareable(status, UnshareableReason::vary_star)
             : cacheability;
}

SelectorPtr find_new_vary(const http::Head& response, const Selector& known) {
  if (response.status >= 400) return nullptr;
  std::vector<std::string> names;
  response.for_each_member(Name::vary, [&](std::string_view name) {
    // Every use of a response checks the negotiation headers by value, apart from Accept-Language.
    const auto id = http::parse_name(name);
    const bool is_checked = negotiation_names.has(id) && id != Name::accept_language;
    if (http::is_token(name) && name != "*" && !is_checked && !contains_header(known.names(), name)) {
      names.emplace_back(name);
    }
  });
  return names.empty() ? nullptr : new Selector{Scope::none, std::move(names)};
}

std::vector<std::string> find_withheld_vary(const http::Head& response, const Request& request,
                                            const Selector& selector) {
  std::vector<std::string> names;
  for (const http::Field field : request.withheld) {
    if (contains_header(selector.names(), field.name)) continue;
    response.for_each_member(Name::vary, [&](std::string_view name) {
      if (is_same_header(name, field.name)) names.push_back(to_lower(name));
    });
  }
  return names;
}

bool is_event_stream(const http::Head& response) {
  return istarts_with(response.get(Name::content_type), "text/event-stream");
}

UnshareableReason parse_reason(std::string_view name) {
  const auto index = std::ranges::find(reason_names, name) - reason_names.begin();
  return index < std::ssize(reason_names) ? static_cast<UnshareableReason>(index) : UnshareableReason::status;
}

std::string_view get_reason_name(UnshareableReason reason) {
  return reason_names.at(std::to_underlying(reason));
}

}  // namespace herdgate::policy
