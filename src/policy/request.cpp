#include "policy/request.hpp"

#include "base/text.hpp"
#include "http/accept.hpp"
#include "http/conditional.hpp"
#include "http/target.hpp"
#include "policy/forwarding.hpp"
#include "policy/header_patterns.hpp"
#include "policy/headers.hpp"
#include "policy/health.hpp"
#include "policy/rewrite.hpp"

namespace herdgate::policy {
namespace {

using http::Name;

std::string get_forwarded_host(const Request& request) {
  Key key;
  key.assign(*request.route, request.head);
  auto host = to_lower(KeyUrl{key.text}.forwarded_host);
  return host == request.host ? std::string{} : host;
}

bool accepts_event_stream(const http::Head& request) {
  // Skips parsing for most requests, since few other media types have a hyphen.
  const auto accept = request.get_single(Name::accept);
  const bool may_list_it = accept ? accept->contains('-') : request.has(Name::accept);
  return may_list_it && http::lists_media_type(request, "text/event-stream");
}

// A ttl in `defaults` was not written with a health path in mind, but a route's own may have been.
bool is_exempt_from_ttl(const http::Head& request, const RouteSettings& route) {
  return route.ttl && (is_probe_agent(request) || (!route.has_own_ttl && is_health_path(request.target)));
}

RequestClass classify_request(const Request& request, bool has_body, bool is_tunnel) {
  const http::Head& head = request.head;
  const std::string_view method = head.method;
  bool is_for_origin = is_tunnel || head.has(http::origin_conditions);
  if (method == "GET" || method == "HEAD") {
    is_for_origin = is_for_origin || has_body;
  } else if (std::ranges::contains(request.route->settings.methods, method)) {
    is_for_origin = is_for_origin || (method == "POST" && head.has(http::client_conditions));
  } else {
    return http::is_safe_method(method) ? RequestClass::other : RequestClass::write;
  }
  // An origin may delay an event stream's headers until its first event, which would block waiters.
  is_for_origin = is_for_origin || accepts_event_stream(head) || request.request_cache_control.no_store;
  return request.route->settings.cache && !request.must_bypass && !is_for_origin ? RequestClass::read
                                                                                 : RequestClass::bypass;
}

http::CacheControl parse_request_cache_control(const http::Head& request) {
  auto control = http::CacheControl::parse(request);
  if (!request.has(Name::cache_control)) control.no_cache = request.has_member(Name::pragma, "no-cache");
  return control;
}

// Removes the headers on which a shared response must not depend.
void withhold_headers(Request& request) {
  const Route& route = *request.route;
  const KeySettings& key = route.settings.key;
  const bool is_anonymous = route.settings.share == Share::everyone;
  if (!is_anonymous && key.ignore_headers.empty()) return;
  const auto body_headers =
      request.is_keyed_by_body() ? http::Names{Name::content_type, Name::content_encoding} : http::Names{};
  request.head.remove_if([&](const http::Field& field) {
    if (body_headers.has(field.id) || contains_header(route.key_headers, field.name)) return false;
    const auto kind = classify_header(field, key);
    // If it reached the origin without selecting, one request could poison the entry.
    const bool is_withheld =
        kind == HeaderKind::always_selected
            ? contains_header(key.ignore_headers, field.name)
            : is_anonymous && (kind == HeaderKind::identity || kind == HeaderKind::unknown);
    if (is_withheld) request.withheld.add(field.id, field.name, field.value);
    return is_withheld || (is_anonymous && kind == HeaderKind::credential);
  });
}

}  // namespace

// Other upgrades, such as h2c, would open a tunnel to the origin that bypasses routing.
bool is_websocket_upgrade(const http::Head& request) {
  return request.has_member(Name::upgrade, "websocket") && request.has_member(Name::connection, "upgrade") &&
         request.method == "GET" && !request.is_http_1_0;
}

void Request::select_route(const Router& router, bool has_body, bool is_tunnel) {
  host = head.get(Name::host);
  original_cookies.clear();
  withheld.clear();
  const RouteMatch match = router.match(host, head.target);
  route = match.route;
  alternate_route = match.alternate_route;
  must_bypass = match.must_bypass;
  if (is_exempt_from_ttl(head, route->settings)) route = route->conservative.get();
  request_cache_control =
      route->settings.obey_client ? parse_request_cache_control(head) : http::CacheControl{};
  request_class = classify_request(*this, has_body, is_tunnel);
  if (request_class == RequestClass::write) public_host = get_forwarded_host(*this);

  if (!route->settings.origin.preserve_host) {
    replace_client_host(head, route->origin_host);
  } else if (host.empty()) {
    head.set(Name::host, route->origin_host);
  }
}

void Request::prepare_read() {
  rewrite_query(head.target, route->settings.key);
  const bool withholds_cookies = route->settings.key.cookies || route->settings.share == Share::everyone;
  if (withholds_cookies) original_cookies = head.get_joined(Name::cookie, "; ");
  filter_cookies(head, route->settings.key);
  withhold_headers(*this);
  key.assign(*route, head);
  if (is_keyed_by_body()) key.add_body(head, body);
}

bool Request::has_credential() const {
  if (!head.get(Name::cookie).empty()) return true;
  for (const http::Field field : head) {
    if (classify_header(field, route->settings.key) == HeaderKind::credential && !field.value.empty())
      return true;
  }
  return false;
}

Variant Request::get_credential_variant() const {
  return route->get_selector(Selector::Scope::credentials)->compute_variant(*this);
}

bool Request::is_partial() const {
  return head.method == "HEAD" || http::has_byte_range(head);
}

bool Request::may_be_signed() const {
  const auto scheme = split_once(head.get(Name::authorization), ' ').first;
  return !scheme.empty() && !iequals(scheme, "Bearer") && !iequals(scheme, "Basic") &&
         route->settings.share != Share::per_user;
}

}  // namespace herdgate::policy
