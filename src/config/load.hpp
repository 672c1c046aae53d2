// From a file, variables and flags to the settings in effect, and back to text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/problem.hpp"
#include "config/settings.hpp"
#include "config/sources.hpp"

namespace herdgate::config {

struct Loaded {
  std::optional<Settings> settings;  // Set when there is no problem.
  Problems problems;                 // All of them, by source and line.
};

// Reads the file again on every call.
Loaded load(const Sources& sources);

// Only `admin`, for a command that calls the running proxy. The default file need not exist. The result is
// invalid if a problem was added.
AdminSettings load_admin(const Sources& sources, Problems& problems, bool needs_token = true);

// What `print` shows in place of a secret.
inline constexpr auto hidden_secret = "<hidden>";

// YAML that loads to the same settings, except for secrets.
std::string print(const Settings& settings);

// The dotted path of every key, such as `routes.origin.url`.
const std::vector<std::string>& get_declared_keys();

}  // namespace herdgate::config
