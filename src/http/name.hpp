// The header names that herdgate acts on, as numbers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace herdgate::http {

enum class Name : std::uint8_t {
  other,
  accept,
  accept_encoding,
  accept_language,
  age,
  authorization,
  cache_control,
  cache_tag,
  cdn_cache_control,
  connection,
  content_encoding,
  content_length,
  content_location,
  content_range,
  content_type,
  cookie,
  date,
  etag,
  expect,
  expires,
  forwarded,
  host,
  if_match,
  if_modified_since,
  if_none_match,
  if_range,
  if_unmodified_since,
  keep_alive,
  last_modified,
  location,
  max_forwards,
  origin,
  pragma,
  proxy_authenticate,
  proxy_authentication_info,
  proxy_authorization,
  proxy_connection,
  range,
  refresh,
  retry_after,
  set_cookie,
  surrogate_key,
  te,
  trailer,
  transfer_encoding,
  upgrade,
  user_agent,
  vary,
  via,
  x_forwarded_for,
  x_forwarded_host,
  x_forwarded_port,
  x_forwarded_prefix,
  x_forwarded_proto,
  x_real_ip,
};

Name parse_name(std::string_view text);
std::string_view get_spelling(Name name);

class Names {
 public:
  constexpr Names() = default;
  constexpr Names(Name name) : bits_{std::uint64_t{1} << static_cast<unsigned>(name)} {}
  constexpr Names(std::initializer_list<Name> names) {
    for (const Name name : names) bits_ |= Names(name).bits_;
  }

  constexpr bool has(Names any) const { return (bits_ & any.bits_) != 0; }
  constexpr bool includes(Names all) const { return (all.bits_ & ~bits_) == 0; }
  constexpr Names operator|(Names more) const {
    more.bits_ |= bits_;
    return more;
  }

 private:
  std::uint64_t bits_ = 0;
};

// Connection-specific headers, which are never forwarded (RFC 9110 section 7.6.1).
inline constexpr Names hop_by_hop{Name::connection,
                                  Name::keep_alive,
                                  Name::proxy_authenticate,
                                  Name::proxy_authentication_info,
                                  Name::proxy_authorization,
                                  Name::proxy_connection,
                                  Name::te,
                                  Name::trailer,
                                  Name::transfer_encoding,
                                  Name::upgrade};

// Conditions and ranges that the cache evaluates for each client against a complete response.
inline constexpr Names client_conditions{Name::if_modified_since, Name::if_none_match, Name::if_range,
                                         Name::range};

// Conditions that only the origin may evaluate (RFC 9111 section 4.3.2).
inline constexpr Names origin_conditions{Name::if_match, Name::if_unmodified_since};

}  // namespace herdgate::http
