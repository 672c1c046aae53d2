// The cache state and the counters that apply to an ExplainRequest.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "admin/daemon_view.hpp"
#include "admin/explain_request.hpp"
#include "admin/snapshot.hpp"

namespace herdgate::admin {

// The state of the request's key for one host.
struct KeyReport {
  policy::Request request;
  // Differs from `request.route` if that is the conservative copy of this route.
  const policy::Route* configured_route = nullptr;
  std::vector<store::EntryInfo> entries;  // Under the request's key, the latest first.
  std::vector<store::EntryInfo> markers;
  std::optional<store::EntryInfo> own_entry;
  std::optional<store::EntryInfo> own_marker;
  std::string unsatisfied_header;  // The header for which an entry of its variant is rejected, if any.
  Snapshot::Route counts;          // Since start-up.

  bool is_conservative() const { return request.route != configured_route; }
};

struct Findings {
  std::vector<KeyReport> hosts;                   // Never empty.
  std::map<std::string, std::size_t> other_keys;  // Of the same target, with their numbers of entries.
  bool is_truncated = false;                      // Not every entry was examined.
};

Findings collect_findings(const ExplainRequest& input, const DaemonView& daemon, TimePoint now);

}  // namespace herdgate::admin
