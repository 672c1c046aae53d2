#include "admin/access.hpp"

#include <openssl/crypto.h>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace herdgate::admin {
namespace {

using http::Name;
using http::Problem;

constexpr Problem make_denial(unsigned status, std::string_view detail) {
  return {status, "http_request_denied", detail};
}

bool is_loopback(std::string_view host) {
  static const auto networks = std::to_array({*Cidr::parse("127.0.0.0/8"), *Cidr::parse("::1")});
  const auto ip = parse_ip(host);
  if (!ip) return host == "localhost" || host == "localhost.";
  return std::ranges::any_of(networks, [&](const Cidr& network) { return network.contains(*ip); });
}

std::string_view get_host(std::string_view authority) {
  return authority.starts_with('[') ? split_once(authority.substr(1), ']').first
                                    : split_once(authority, ':').first;
}

std::optional<Problem> check_token(const http::Head& request, std::string_view token) {
  const auto [scheme, given] = split_once(request.get_single(Name::authorization).value_or(""), ' ');
  if (!iequals(scheme, "Bearer")) return make_denial(401, "send admin.token as Authorization: Bearer TOKEN");
  // Digests have a fixed length, so the comparison time does not reveal the token's length.
  const Digest actual = sha256(trim(given));
  const Digest expected = sha256(token);
  if (CRYPTO_memcmp(actual.data(), expected.data(), actual.size()) == 0) return std::nullopt;
  return make_denial(401, "the bearer token is not admin.token");
}

// Prevents CSRF: any page in a local browser can send requests to loopback.
std::optional<Problem> check_same_origin(const http::Head& request) {
  const auto authority = request.get(Name::host);
  // DNS rebinding: a site whose name resolves to loopback is same-origin to the browser.
  if (!is_loopback(get_host(authority))) {
    return make_denial(403, "without admin.token, Host must be localhost or a loopback address");
  }
  const auto origin = request.get(Name::origin);
  const auto site = request.get("Sec-Fetch-Site");
  if ((!origin.empty() && !iequals(origin, std::string{"http://"}.append(authority))) ||
      (!site.empty() && site != "same-origin" && site != "none")) {
    return make_denial(403, "Origin or Sec-Fetch-Site shows that another site's page sent this request");
  }
  // A browser sends this type to another site only after a preflight, which is never granted.
  const auto type = trim(split_once(request.get_single(Name::content_type).value_or(""), ';').first);
  if (request.method == "POST" && !iequals(type, "application/json")) {
    return Problem::bad_request("Content-Type must be application/json", 415);
  }
  return std::nullopt;
}

}  // namespace

bool is_local(const Address& address) {
  return address.is_unix() || is_loopback(address.host);
}

std::optional<Problem> check_access(const http::Head& request, std::string_view token,
                                    bool is_listener_local) {
  if (!token.empty()) return check_token(request, token);
  if (is_listener_local) return check_same_origin(request);
  return make_denial(
      403,
      "the admin listener is neither on loopback nor a Unix socket, so this needs admin.token to be set");
}

}  // namespace herdgate::admin
