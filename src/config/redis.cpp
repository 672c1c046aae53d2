#include "config/redis.hpp"

#include "config/addresses.hpp"
#include "config/secret.hpp"
#include "config/tls.hpp"
#include "config/values.hpp"

namespace herdgate::config {
namespace {

Type<std::string> redis_namespace() {
  return scalar<std::string>([](const std::string& text) {
    constexpr std::size_t max_length = 64;
    if (text.size() <= max_length && std::ranges::all_of(text, is_name_character)) return text;
    throw std::invalid_argument{R"(must be 1 to 64 letters, digits, ".", "_" or "-")"};
  });
}

Type<SentinelSettings> sentinel_type() {
  using S = SentinelSettings;
  const Fields<S> fields{
      field("master", &S::master, label()),
      field("nodes", &S::nodes, list_of(node_address())),
      field("username", &S::username, label()),
  };
  const auto check = [](const Node& node, const S& sentinel, Reader& reader) {
    if (sentinel.master.empty()) reader.report(node, "needs master: the name that the Sentinels monitor");
    if (sentinel.nodes.empty()) reader.report(node, "needs nodes: the host:port of each Sentinel");
    if (!sentinel.username.empty() && sentinel.password.empty()) {
      reader.report(node, "has a user name but no password");
    }
  };
  return checked(section_with_secret(fields, "password", &S::password), check);
}

Type<ClusterSettings> cluster_type() {
  using S = ClusterSettings;
  const auto check = [](const Node& node, const S& cluster, Reader& reader) {
    if (cluster.nodes.empty()) reader.report(node, "needs nodes: the host:port of some of its members");
  };
  return checked(section<S>({field("nodes", &S::nodes, list_of(node_address()))}), check);
}

// A boolean, or a map, which implies true.
Type<std::optional<TlsSettings>> redis_tls_type() {
  const auto read_switch = [](const Node& node, std::optional<TlsSettings>& tls, Reader& reader) {
    bool is_on = true;
    boolean().read(node, is_on, reader);
    if (!is_on && tls) reader.report(node, "is off, but the URL is rediss://; keep one of them");
    if (is_on) tls.emplace();
  };
  return short_or_long({read_switch}, optional_of(client_tls_type()));
}

// A part of the URL may not be repeated as a key, unless the URL is from a flag or a variable.
void resolve_url_parts(const Node& node, const Node& url, RedisSettings& redis, Reader& reader) {
  RedisSettings in_url;
  redis_url().read(url, in_url, reader);
  const auto resolve_part = [&]<class T>(std::string_view key, T RedisSettings::* part) {
    const auto* duplicate = node.find(key);
    if (duplicate == nullptr || in_url.*part == T{}) return;
    if (!url.literal) reader.report(*duplicate, "is also given in the URL; keep one of them");
    redis.*part = in_url.*part;
  };
  resolve_part("username", &RedisSettings::username);
  resolve_part("password", &RedisSettings::password);
  resolve_part("password_file", &RedisSettings::password);
  resolve_part("database", &RedisSettings::database);
}

void resolve_redis(const Node& node, RedisSettings& redis, Reader& reader) {
  const auto* url = node.find("url");
  if (url != nullptr && url->literal) {  // A flag or a variable overrides the file.
    redis.sentinel.reset();
    redis.cluster.reset();
  }
  const int mode_count = (url != nullptr ? 1 : 0) + (redis.sentinel ? 1 : 0) + (redis.cluster ? 1 : 0);
  if (mode_count > 1) return reader.report(node, "takes only one of url, sentinel and cluster");
  if (mode_count == 0) {
    return reader.report(
        node,
        "needs a URL, as in \"url: redis://127.0.0.1:6379\" or --redis URL, or else "
        "sentinel or cluster; without one, a namespace and the other redis settings would do nothing");
  }
  if (url != nullptr) resolve_url_parts(node, *url, redis, reader);
  if (redis.cluster && redis.database != 0) {
    reader.report(*node.find("database"), "must be 0: a Redis Cluster has no other database");
  }
  if (redis.tls && redis.address.is_unix()) {
    reader.report(*node.find("tls"), "cannot be used with a unix: URL, where Redis has no TLS");
  }
  if (redis.name_space.empty()) {
    reader.report(node,
                  "needs a namespace, so that two APIs on one Redis never get each other's responses: give "
                  "every replica of this API the same redis.namespace or --namespace NAME");
  }
  if (!redis.username.empty() && redis.password.empty()) {
    reader.report(node,
                  "has a user name but no password; a password alone is written redis://:PASSWORD@host");
  }
}

}  // namespace

Type<RedisSettings> redis_type() {
  using S = RedisSettings;
  const Fields<S> fields{
      field("url", redis_url()),
      field("sentinel", &S::sentinel, optional_of(sentinel_type())),
      field("cluster", &S::cluster, optional_of(cluster_type())),
      field("tls", &S::tls, redis_tls_type()),
      field("namespace", &S::name_space, redis_namespace()),
      field("database", &S::database, whole_number(0U, max_redis_database)),
      field("timeout", &S::timeout, positive_duration("every call would fail", 1min)),
      field("username", &S::username, label()),
  };
  return checked(section_with_secret(fields, "password", &S::password), resolve_redis);
}

}  // namespace herdgate::config
