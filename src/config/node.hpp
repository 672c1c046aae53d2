// The untyped configuration tree: the file, overridden by variables and flags.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/problem.hpp"

namespace herdgate::config {

struct Node {
  enum class Kind { null, scalar, list, map };
  static constexpr std::size_t max_name_size = 64;  // Within `key`.

  Kind kind = Kind::null;
  std::string text;            // Of a scalar.
  std::vector<Node> children;  // Of a list or a map.
  std::string name;            // Its key in the parent map.
  std::string key;             // The path from the root, `routes[0].ttl`; see assign_keys().
  SourceLocation location;
  bool literal = false;  // From a flag or a variable: `${VAR}` is not expanded.
  bool merged = false;   // Merged by `<<`.

  static Node scalar(std::string value) { return {.kind = Kind::scalar, .text = std::move(value)}; }

  // The descendant at a dotted path, or null.
  const Node* find(std::string_view path) const;
  // A list's items. Any other value is treated as a list of one item.
  std::span<const Node> items() const;
  // Fills in `key` for every descendant.
  void assign_keys();
};

}  // namespace herdgate::config
