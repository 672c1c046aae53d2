#include "config/addresses.hpp"

#include <sys/un.h>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "config/values.hpp"

namespace herdgate::config {
namespace {

std::optional<Address> parse_unix_address(const std::string& text) {
  constexpr std::string_view scheme = "unix:";
  if (!istarts_with(text, scheme)) return std::nullopt;
  auto path = text.substr(scheme.size());
  if (path.starts_with("///")) path.erase(0, 2);
  if (path.empty() || escape_control_characters(path) != path)
    throw_invalid_value(text, "needs a path, as in unix:/run/api.sock");
  if (constexpr auto max_length = sizeof(sockaddr_un::sun_path) - 1; path.size() > max_length) {
    throw_invalid_value(text, std::format("is too long: a socket's path has at most {} bytes", max_length));
  }
  return Address{.path = std::move(path)};
}

Address parse_host_and_port(const boost::urls::authority_view& authority, const std::string& text) {
  Address address{to_lower(std::string_view{authority.encoded_host_address()}), 80};
  const auto numeric = [](char c) { return is_digit(c) || c == '.'; };
  const bool is_name =
      std::ranges::all_of(address.host, is_name_character) && !std::ranges::all_of(address.host, numeric);
  if (!address.host.empty() && !is_name && !parse_ip(address.host)) {
    throw_invalid_value(text, "has neither a host name nor an IP address");
  }
  if (authority.has_port()) {
    const auto port = parse_number<std::uint16_t>(authority.port());
    if (!port) throw_invalid_value(text, "needs a port of at most 65535 after its colon");
    address.port = *port;
  }
  return address;
}

Address parse_listen_address(const std::string& text) {
  if (auto socket = parse_unix_address(text)) return *socket;
  if (parse_number(text)) {
    throw_invalid_value(text,
                        "is only a port: write 127.0.0.1:" + text + ", or :" + text + " for every interface");
  }
  const auto authority = boost::urls::parse_authority(text);
  if (!authority || authority->has_userinfo() || !authority->has_port()) {
    throw_invalid_value(
        text, "is not an address such as 127.0.0.1:8080, :8080, [::1]:8080 or unix:/run/herdgate.sock");
  }
  return parse_host_and_port(*authority, text);
}

Address parse_node_address(const std::string& text) {
  const auto authority = boost::urls::parse_authority(text);
  if (authority && !authority->has_userinfo() && authority->has_port()) {
    auto address = parse_host_and_port(*authority, text);
    if (!address.host.empty() && address.port != 0) return address;
  }
  throw_invalid_value(text, "is not a host and port such as 10.0.0.1:6379");
}

Address parse_origin_url(const std::string& text) {
  if (auto socket = parse_unix_address(text)) return *socket;
  if (!text.contains("://")) throw_invalid_value(text, "has no scheme: write http://host:port or unix:/path");
  const bool is_secure = istarts_with(text, "https://");
  if (!is_secure && !istarts_with(text, "http://")) {
    throw_invalid_value(text, "has a scheme that is not supported: use http://, https:// or unix:");
  }
  const auto url = boost::urls::parse_uri(text);
  if (!url || url->encoded_host().empty())
    throw_invalid_value(text, "is not a URL such as http://127.0.0.1:3000");
  if (url->has_userinfo()) {
    throw_invalid_value(text, "has credentials, which are never sent: give only the host and port");
  }
  if (url->has_query() || url->has_fragment()) {
    throw_invalid_value(text, "has a query or a fragment: give only the host and port");
  }
  if (url->encoded_path().size() > 1) {
    throw_invalid_value(text, "has a path, but requests keep their own: give only the host and port");
  }
  auto address = parse_host_and_port(url->authority(), text);
  if (is_secure && !url->has_port()) address.port = 443;
  if (address.port == 0) throw_invalid_value(text, "has port 0, where nothing can listen");
  return address;
}

// No part of a Redis URL is quoted in a message: in a malformed one, any part may be the password.
unsigned parse_redis_database(std::string_view digits) {
  const auto number = parse_number<unsigned>(digits);
  if (!number || *number > max_redis_database) {
    throw_invalid_value("", "needs a database number from 0 to " + std::to_string(max_redis_database));
  }
  return *number;
}

RedisSettings parse_redis_socket(const std::string& text) {
  const auto [socket, query] = split_once(text, '?');
  const bool has_authority = istarts_with(socket, "unix://") && !istarts_with(socket, "unix:///");
  if (has_authority || (!query.empty() && !query.starts_with("db="))) {
    throw_invalid_value("", "is not unix:/path or unix:/path?db=N; credentials go in username and password");
  }
  return {.address = parse_unix_address(std::string{socket}).value_or(Address{}),
          .database = query.empty() ? 0 : parse_redis_database(split_once(query, '=').second)};
}

RedisSettings parse_redis_url(const std::string& text) {
  if (istarts_with(text, "unix:")) return parse_redis_socket(text);
  const bool is_secure = istarts_with(text, "rediss://");
  if (!is_secure && !istarts_with(text, "redis://")) {
    throw_invalid_value("", "has no supported scheme: use redis://, rediss:// or unix:");
  }
  const auto url = boost::urls::parse_uri(text);
  if (!url || url->encoded_host().empty() || url->has_query() || url->has_fragment()) {
    throw_invalid_value("",
                        "is not a URL such as redis://user:password@host:6379/0; percent-encode any of "
                        "@ / ? # % in the password");
  }
  RedisSettings redis{.address = parse_host_and_port(url->authority(), ""),
                      .username = url->user(),
                      .password = url->password()};
  if (is_secure) redis.tls.emplace();
  if (!url->has_port()) redis.address.port = 6379;
  if (redis.address.port == 0) throw_invalid_value("", "has port 0, where nothing can listen");
  const std::string_view path{url->encoded_path()};
  if (path.size() > 1) redis.database = parse_redis_database(path.substr(1));
  return redis;
}

}  // namespace

Type<Address> listen_address() {
  return scalar<Address>(parse_listen_address, &Address::to_string);
}

Type<Address> node_address() {
  return scalar<Address>(parse_node_address, &Address::to_string);
}

Type<policy::OriginSettings> origin_url() {
  using S = policy::OriginSettings;
  const auto parse = [](const std::string& text) {
    S origin{.address = parse_origin_url(text)};
    if (istarts_with(text, "https://")) origin.tls.emplace();
    return origin;
  };
  const auto format = [](const S& origin) {
    const std::string scheme = origin.tls ? "https://" : "http://";
    return (origin.address.is_unix() ? "" : scheme) + origin.address.to_string();
  };
  auto type = scalar<S>(parse, format);
  type.read = [read = type.read](const Node& node, S& origin, Reader& reader) {
    S named = origin;
    read(node, named, reader);
    if (named.tls && origin.tls) {
      if (named.address == origin.address) return;
      named.tls->ca = origin.tls->ca;
    }
    origin.address = named.address;
    origin.tls = named.tls;
  };
  return type;
}

Type<RedisSettings> redis_url() {
  const auto format = [](const RedisSettings& redis) {
    if (redis.sentinel || redis.cluster) return std::string{};
    const std::string scheme = redis.tls ? "rediss://" : "redis://";
    return (redis.address.is_unix() ? "" : scheme) + redis.address.to_string();
  };
  return scalar<RedisSettings>(parse_redis_url, format);
}

}  // namespace herdgate::config
