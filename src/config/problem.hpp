#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"

namespace herdgate::config {

// The source of a value.
struct SourceLocation {
  std::string source;  // A file, a flag or a variable.
  int line = 0;        // From 1. Zero if the source has no lines.

  std::string to_string() const { return line == 0 ? source : source + ":" + std::to_string(line); }
};

struct Problem {
  SourceLocation location;
  std::string key;  // `routes[0].ttl`. Empty: the file as a whole.
  std::string message;

  // One line: `herdgate.yaml:7: routes[0].ttl: "20" needs a unit, as in 20s`.
  std::string to_string() const {
    return escape_control_characters(location.to_string() + ": " + (key.empty() ? "" : key + ": ") + message);
  }
};

using Problems = std::vector<Problem>;

}  // namespace herdgate::config
