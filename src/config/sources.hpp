// Where settings come from. Flags override variables, which override the file.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.hpp"
#include "config/variables.hpp"

namespace herdgate::config {

struct Sources {
  std::optional<std::string> file;  // Unset: HERDGATE_CONFIG; failing that and an origin, `default_file`.
  Variables flags;                  // By name, without the dashes.
  Variables variables;
  std::optional<std::size_t> memory_limit;  // The cgroup's.
  std::string default_file = "/etc/herdgate/herdgate.yaml";
};

// A flag, and its variable, that set a key of the file.
struct Flag {
  std::string_view name;
  std::string_view key;
  std::string_view value_name;
  std::string_view help;

  // `HERDGATE_LOG_LEVEL` for `log-level`.
  std::string get_variable_name() const;
};

std::span<const Flag> get_flags();

// Puts the value of each flag, or else of its variable, at the flag's key. An empty variable counts as unset.
void overlay_flags(Node& root, const Sources& sources);

// A warning for each variable that looks like one of herdgate's and is not.
std::vector<std::string> find_variable_warnings(const Variables& variables);

}  // namespace herdgate::config
