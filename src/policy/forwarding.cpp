#include "policy/forwarding.hpp"

#include <format>

#include "base/text.hpp"
#include "policy/header_patterns.hpp"

namespace herdgate::policy {
namespace {

using http::Name;

constexpr http::Names forwarding_names{
    Name::forwarded,        Name::x_real_ip,          Name::x_forwarded_for,  Name::x_forwarded_host,
    Name::x_forwarded_port, Name::x_forwarded_prefix, Name::x_forwarded_proto};

// CGI, WSGI and Rack read `X_Forwarded_Host` as `X-Forwarded-Host`, but it would not be in the key.
bool is_forwarding_alias(const http::Field& field) {
  const auto is_other_punctuation = [](char c) { return !is_alnum(c) && c != '-'; };
  return field.id == Name::other && lower(field.name.front()) == 'x' &&
         std::ranges::any_of(field.name, is_other_punctuation) &&
         forwarding_names.has(http::parse_name(fold_header_name(field.name)));
}

std::string format_forwarded_element(const Peer& peer) {
  if (peer.address.empty()) return "for=unknown";
  return peer.address.contains(':') ? std::format("for=\"[{}]\"", peer.address)
                                    : std::format("for={}", peer.address);
}

// Forwarded with only the parameters that `keep` accepts.
template <class Keep>
std::string filter_forwarded(const http::Head& request, Keep keep) {
  std::string elements;
  request.for_each_member(Name::forwarded, [&](std::string_view element) {
    std::string kept;
    http::for_each_member(
        element,
        [&](std::string_view pair) {
          if (keep(trim(split_once(pair, '=').first))) http::append_member(kept, pair, ";");
        },
        ';');
    if (!kept.empty()) http::append_member(elements, kept);
  });
  return elements;
}

}  // namespace

bool add_forwarding_headers(http::Head& request, const Peer& peer) {
  const bool had_forwarded = request.has(Name::forwarded);
  const bool had_real_ip = request.has(Name::x_real_ip);
  const bool replaced = !peer.is_trusted && request.has(forwarding_names);
  if (request.has(Name::other)) request.remove_if(is_forwarding_alias);
  if (replaced) {
    request.remove(forwarding_names);
    if (had_real_ip) request.add(Name::x_real_ip, peer.address);
  }
  if (had_forwarded) request.append_list_member(Name::forwarded, format_forwarded_element(peer));
  if (!peer.address.empty()) request.append_list_member(Name::x_forwarded_for, peer.address);
  if (!request.has(Name::x_forwarded_proto)) {
    request.add(Name::x_forwarded_proto, peer.is_secure ? "https" : "http");
  }
  if (!request.has(Name::x_forwarded_host) && request.has(Name::host)) {
    request.add(Name::x_forwarded_host, request.get(Name::host));
  }
  request.append_list_member(Name::via, request.is_http_1_0 ? "1.0 herdgate" : "1.1 herdgate");
  return replaced;
}

void replace_client_host(http::Head& request, std::string_view origin_host) {
  const auto forwarded =
      filter_forwarded(request, [](std::string_view name) { return !iequals(name, "host"); });
  request.remove({Name::host, Name::forwarded, Name::x_forwarded_host, Name::x_forwarded_port});
  request.add(Name::host, origin_host);
  if (!forwarded.empty()) request.add(Name::forwarded, forwarded);
}

std::string get_forwarded_site(const http::Head& request) {
  return filter_forwarded(
      request, [](std::string_view name) { return !iequals(name, "for") && !iequals(name, "by"); });
}

}  // namespace herdgate::policy
