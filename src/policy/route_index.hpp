// Narrows the routes to those that may match a path and a host, in time that does not depend on their number.
// It ignores letter case in paths, a final slash and ports, so the caller must check each candidate.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "policy/pattern.hpp"

namespace herdgate::policy {

// The routes that share a path pattern, by host.
class HostTable {
 public:
  void add(const HostPattern& host, std::size_t route_index);

  // Calls `visit` with each ascending list of route indexes that may match `host`, which has no port.
  void for_each_list(std::string_view host, const auto& visit) const {
    visit(any_host_);
    if (by_name_.empty()) return;
    // The host itself, then each suffix that starts at a dot, which is how a wildcard is named.
    for (std::size_t start = 0; start < host.size(); start = host.find('.', start + 1)) {
      if (host.size() - start > max_name_size_) continue;
      if (const auto found = by_name_.find(host.substr(start)); found != by_name_.end()) visit(found->second);
    }
  }

 private:
  std::vector<std::size_t> any_host_;
  boost::unordered_flat_map<std::string, std::vector<std::size_t>, TextHash, std::equal_to<>> by_name_;
  std::size_t max_name_size_ = 0;  // Bounds the hashing for a host with many dots.
};

class RouteIndex {
 public:
  // `route_index` must be greater than in every earlier call.
  void add(const PathPattern& path, const HostPattern& host, std::size_t route_index);

  // Calls `visit` with the HostTable of each path pattern that matches `segments`.
  void for_each_table(std::span<const std::string_view> segments, const auto& visit) const {
    search(root_, segments, visit);
  }
  // The table of `/*`.
  const HostTable& get_root_table() const { return root_.wildcard_routes; }

 private:
  struct CaseInsensitiveLess {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
    bool operator()(std::string_view a, std::string_view b) const;
  };

  struct Node {
    std::map<std::string, std::unique_ptr<Node>, CaseInsensitiveLess> literals;
    std::unique_ptr<Node> parameter;
    HostTable exact_routes;     // Routes whose pattern ends here.
    HostTable wildcard_routes;  // Routes whose pattern goes on with `/*`.
  };

  static void search(const Node& node, std::span<const std::string_view> remaining, const auto& visit) {
    visit(node.wildcard_routes);
    if (remaining.empty()) return visit(node.exact_routes);
    if (const auto literal = node.literals.find(remaining.front()); literal != node.literals.end()) {
      search(*literal->second, remaining.subspan(1), visit);
    }
    if (node.parameter) search(*node.parameter, remaining.subspan(1), visit);
  }

  Node root_;
};

}  // namespace herdgate::policy
