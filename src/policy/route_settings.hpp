// A route's configuration. Member initialisers are the defaults.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/address.hpp"
#include "base/time.hpp"
#include "base/tls_settings.hpp"

namespace herdgate::policy {

struct OriginSettings {
  Address address;
  std::optional<TlsSettings> tls;  // Set for https.
  bool preserve_host = true;
  Duration connect_timeout = 5s;
  Duration response_timeout = 60s;
  Duration idle_timeout = 4s;
  std::size_t max_connections = 4096;
  std::size_t max_queue = 4096;  // Fetches that may wait for one of those connections.

  bool operator==(const OriginSettings&) const = default;
};

enum class Share { automatic, per_user, everyone };
enum class OnTimeout { fetch, promote };

struct SingleFlight {
  bool enabled = true;
  Duration wait_timeout = 10s;
  OnTimeout on_timeout = OnTimeout::fetch;

  bool operator==(const SingleFlight&) const = default;
};

// For reads only. Header names are in lower case.
struct KeySettings {
  std::vector<std::string> headers;         // These always select a variant.
  std::vector<std::string> ignore_headers;  // Additional unkeyed headers. `*` at either end is a wildcard.
  std::vector<std::string> credentials;     // Additional credential headers, in the same syntax.
  std::optional<std::vector<std::string>> cookies;  // Only these reach the origin. Unset: all do.
  std::vector<std::string> ignore_query;            // Globs of parameter names that are not forwarded.
  bool sort_query = false;
  std::string version;

  bool operator==(const KeySettings&) const = default;
};

// A route's effective settings: its own, then `defaults`, then the top level.
struct RouteSettings {
  std::string path;  // A PathPattern. Empty: every path.
  std::string host;  // A HostPattern. Empty: every host.
  std::string name;
  OriginSettings origin;
  bool cache = true;
  SingleFlight single_flight;
  std::optional<Duration> ttl;
  bool has_own_ttl = false;  // Rather than one inherited from `defaults`.
  Duration not_found_ttl = 0s;
  bool override_origin = false;
  bool heuristic_freshness = false;
  std::optional<Duration> stale_while_revalidate;
  std::optional<Duration> stale_if_error;
  bool early_refresh = true;
  Share share = Share::automatic;
  std::vector<std::string> methods;  // POST and QUERY, where they are reads.
  KeySettings key;
  bool obey_client = false;
  // In these, `{name}` stands for that segment of the path.
  std::vector<std::string> tags;
  std::vector<std::string> evicts;

  bool operator==(const RouteSettings&) const = default;
};

}  // namespace herdgate::policy
