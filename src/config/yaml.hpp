// Conversion between YAML text and nodes.
#pragma once

#include <optional>
#include <string>

#include "config/node.hpp"

namespace herdgate::config {

// Resolves aliases and `<<`. Returns nullopt and adds a problem if the text cannot be parsed.
std::optional<Node> parse_yaml(std::string text, const std::string& file, Problems& problems);

std::string emit_yaml(const Node& root);

}  // namespace herdgate::config
