#include "policy/route_index.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace herdgate::policy {

void HostTable::add(const HostPattern& host, std::size_t route_index) {
  const std::string& name = host.get_name();
  (name.empty() ? any_host_ : by_name_[name]).push_back(route_index);
  max_name_size_ = std::max(max_name_size_, name.size());
}

bool RouteIndex::CaseInsensitiveLess::operator()(std::string_view a, std::string_view b) const {
  if (a.size() != b.size()) return a.size() < b.size();
  return std::ranges::lexicographical_compare(a, b, {}, lower, lower);
}

void RouteIndex::add(const PathPattern& path, const HostPattern& host, std::size_t route_index) {
  Node* node = &root_;
  for (const auto& segment : path.segments()) {
    if (segment.text.empty()) continue;
    auto& child = segment.is_parameter ? node->parameter : node->literals[segment.text];
    if (!child) child = std::make_unique<Node>();
    node = child.get();
  }
  (path.has_wildcard() ? node->wildcard_routes : node->exact_routes).add(host, route_index);
}

}  // namespace herdgate::policy
