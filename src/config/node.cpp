#include "config/node.hpp"

#include <algorithm>

namespace herdgate::config {

const Node* Node::find(std::string_view path) const {
  if (path.empty()) return this;
  const auto child = std::ranges::find(children, take_until(path, '.'), &Node::name);
  return child == children.end() ? nullptr : child->find(path);
}

std::span<const Node> Node::items() const {
  if (kind == Kind::list || kind == Kind::null) return children;
  return {this, 1};
}

void Node::assign_keys() {
  std::size_t index = 0;
  for (auto& child : children) {
    child.key = kind == Kind::list ? key + "[" + std::to_string(index++) + "]"
                                   : key + (key.empty() ? "" : ".") + child.name.substr(0, max_name_size);
    child.assign_keys();
  }
}

}  // namespace herdgate::config
