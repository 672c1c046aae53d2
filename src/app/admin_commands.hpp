// `herdgate purge`, `herdgate explain` and `herdgate health`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace herdgate::app {

// Exactly one of the first four is given.
struct PurgeOptions {
  std::optional<std::string> url;
  std::optional<std::string> prefix;
  std::vector<std::string> tags;
  bool all = false;
  bool soft = false;
};

// Returns a line to print. Throws std::runtime_error unless the purge reached the fleet.
std::string request_purge(const config::AdminSettings& admin, const PurgeOptions& options);

struct ExplainOptions {
  std::string url;
  std::string method = "GET";
  std::vector<std::string> headers;
  std::string body;
};

// Returns the lines to print. Throws std::runtime_error if there is no explanation.
std::string request_explanation(const config::AdminSettings& admin, const ExplainOptions& options);

// Returns a line to print. Throws std::runtime_error unless the proxy is ready.
std::string request_health(config::AdminSettings admin);

}  // namespace herdgate::app
