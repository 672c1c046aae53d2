// The settings in effect. Member initialisers are the defaults.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/address.hpp"
#include "base/time.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::config {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

struct ListenSettings {
  Address address;               // Port 0: any free port, which the log names.
  std::optional<unsigned> mode;  // A Unix socket's permissions.
  std::optional<TlsSettings> tls;

  bool operator==(const ListenSettings&) const = default;
};

struct CacheSettings {
  std::size_t max_memory = 256 * mib;
  std::size_t max_object = 8 * mib;
};

struct Limits {
  std::size_t max_target = 16 * kib;
  std::size_t max_head = 64 * kib;  // Of a request or a response.
  std::size_t max_key_body = mib;   // Of a POST or QUERY that is a read.
  Duration head_timeout = 10s;
  Duration idle_timeout = 620s;
  Duration body_timeout = 60s;                 // Without progress.
  std::optional<std::size_t> max_connections;  // From clients. Unset: what the descriptor limit allows.
};

struct AdminSettings {
  std::optional<ListenSettings> listen = ListenSettings{{"127.0.0.1", 9180}};  // Unset: off.
  std::string token;
};

struct SentinelSettings {
  std::string master;
  std::vector<Address> nodes;
  // For the Sentinels themselves.
  std::string username;
  std::string password;

  bool operator==(const SentinelSettings&) const = default;
};

struct ClusterSettings {
  std::vector<Address> nodes;

  bool operator==(const ClusterSettings&) const = default;
};

struct RedisSettings {
  // One of these three.
  Address address;
  std::optional<SentinelSettings> sentinel;
  std::optional<ClusterSettings> cluster;

  std::optional<TlsSettings> tls;
  std::string username;
  std::string password;
  unsigned database = 0;
  std::string name_space;
  Duration timeout = 100ms;  // Without a reply.

  bool operator==(const RedisSettings&) const = default;
};

enum class LogLevel { debug, info, warn, error, off };

enum class LogFormat { text, json };

struct LogSettings {
  LogLevel level = LogLevel::info;
  LogFormat format = LogFormat::text;
  bool access = false;
};

enum class Distributed { automatic, on, off };

struct Settings {
  std::vector<ListenSettings> listen{{{"127.0.0.1", 8080}}};
  std::optional<unsigned> threads;  // Unset: one for each CPU that the process may use.
  std::vector<Cidr> trusted_proxies;
  Duration drain_delay = 0s;
  Duration drain_timeout = 8s;
  CacheSettings cache;
  Duration lease = 30s;
  Distributed distributed = Distributed::automatic;
  std::optional<RedisSettings> redis;
  Limits limits;
  AdminSettings admin;
  LogSettings log;
  policy::RouteSettings defaults;  // For requests that match no route. Its name is "default".
  std::vector<policy::RouteSettings> routes;
};

}  // namespace herdgate::config
