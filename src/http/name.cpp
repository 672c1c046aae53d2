#include "http/name.hpp"

#include <array>

#include "base/text.hpp"

namespace herdgate::http {
namespace {

// In the order of Name.
constexpr auto spellings = std::to_array<std::string_view>({"",
                                                            "Accept",
                                                            "Accept-Encoding",
                                                            "Accept-Language",
                                                            "Age",
                                                            "Authorization",
                                                            "Cache-Control",
                                                            "Cache-Tag",
                                                            "CDN-Cache-Control",
                                                            "Connection",
                                                            "Content-Encoding",
                                                            "Content-Length",
                                                            "Content-Location",
                                                            "Content-Range",
                                                            "Content-Type",
                                                            "Cookie",
                                                            "Date",
                                                            "ETag",
                                                            "Expect",
                                                            "Expires",
                                                            "Forwarded",
                                                            "Host",
                                                            "If-Match",
                                                            "If-Modified-Since",
                                                            "If-None-Match",
                                                            "If-Range",
                                                            "If-Unmodified-Since",
                                                            "Keep-Alive",
                                                            "Last-Modified",
                                                            "Location",
                                                            "Max-Forwards",
                                                            "Origin",
                                                            "Pragma",
                                                            "Proxy-Authenticate",
                                                            "Proxy-Authentication-Info",
                                                            "Proxy-Authorization",
                                                            "Proxy-Connection",
                                                            "Range",
                                                            "Refresh",
                                                            "Retry-After",
                                                            "Set-Cookie",
                                                            "Surrogate-Key",
                                                            "TE",
                                                            "Trailer",
                                                            "Transfer-Encoding",
                                                            "Upgrade",
                                                            "User-Agent",
                                                            "Vary",
                                                            "Via",
                                                            "X-Forwarded-For",
                                                            "X-Forwarded-Host",
                                                            "X-Forwarded-Port",
                                                            "X-Forwarded-Prefix",
                                                            "X-Forwarded-Proto",
                                                            "X-Real-IP"});
static_assert(spellings[std::to_underlying(Name::x_real_ip)] == "X-Real-IP" && spellings.size() <= 64);

constexpr std::uint8_t hash_name(std::string_view text) {
  return static_cast<std::uint8_t>(text.size() * 37 + std::size_t{11} * lower(text.front()) +
                                   lower(text.back()));
}

// A sparse open-addressing table, so that the first probe usually rejects an unknown name.
constexpr auto names_by_hash = [] {
  std::array<Name, 256> table{};
  for (std::size_t index = 1; index < spellings.size(); ++index) {
    auto bucket = hash_name(spellings[index]);
    while (table[bucket] != Name::other) ++bucket;
    table[bucket] = static_cast<Name>(index);
  }
  return table;
}();

}  // namespace

Name parse_name(std::string_view text) {
  if (text.empty()) return Name::other;
  for (auto bucket = hash_name(text); names_by_hash[bucket] != Name::other; ++bucket) {
    const auto known = get_spelling(names_by_hash[bucket]);
    if (text == known || iequals(text, known)) return names_by_hash[bucket];
  }
  return Name::other;
}

std::string_view get_spelling(Name name) {
  return spellings[std::to_underlying(name)];
}

}  // namespace herdgate::http
