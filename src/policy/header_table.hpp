#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "policy/header_patterns.hpp"

namespace herdgate::policy {

template <class Kind>
struct HeaderRule {
  Kind kind;
  std::string_view patterns;  // HeaderPatterns, separated by spaces.
};

// Classifies header names by the first rule that matches. Each thread needs its own: it memoises results,
// because traffic repeats a few names and a search of the rules costs more than the rest of a hit.
template <class Kind>
class HeaderTable {
 public:
  HeaderTable(std::span<const HeaderRule<Kind>> rules, Kind default_kind) : default_kind_{default_kind} {
    for (auto [kind, patterns] : rules) {
      while (!patterns.empty()) patterns_.emplace_back(HeaderPattern{take_until(patterns, ' ')}, kind);
    }
  }

  Kind classify(std::string_view name) {
    const auto found = results_.find(name);
    return found == results_.end() ? search_rules(name) : found->second;
  }

 private:
  // Reads only a name's first and last bytes. The table's small bound limits what collisions can cost.
  struct NameHash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.

    std::size_t operator()(std::string_view name) const {
      if (name.size() < sizeof(std::uint32_t)) return name.size();
      std::uint32_t first = 0;
      std::uint32_t last = 0;
      std::memcpy(&first, name.data(), sizeof first);
      std::memcpy(&last, name.data() + name.size() - sizeof last, sizeof last);
      return (std::uint64_t{first} << 32U | last) + name.size();
    }
  };

  [[gnu::noinline]] Kind search_rules(std::string_view name) {
    constexpr std::size_t max_results = 512;
    constexpr std::size_t max_name_size = 64;
    const auto match =
        std::ranges::find_if(patterns_, [name](auto& each) { return each.first.matches(name); });
    const Kind kind = match == patterns_.end() ? default_kind_ : match->second;
    if (results_.size() == max_results) results_.clear();
    if (name.size() <= max_name_size) results_.emplace(name, kind);
    return kind;
  }

  Kind default_kind_;
  std::vector<std::pair<HeaderPattern, Kind>> patterns_;
  boost::unordered_flat_map<std::string, Kind, NameHash, std::equal_to<>> results_;
};

// Identifiers of one request or trace, in requests and responses alike.
inline constexpr std::string_view request_id_patterns =
    "*request-id *requestid *req-id *reqid *request-uuid *request-guid *trace-id *traceid *span-id *spanid "
    "*correlation-id *correlationid *correlation-context *traceparent *tracestate *trace-context "
    "*invocation-id x-unique-id x-flow-id x-trace request-context ms-cv cf-ray x-amz-cf-id x-azure-ref "
    "x-fd-ref x-msedge-ref x-arr-log-id x-varnish x-vercel-id rndr-id akamai-grn b3 x-b3-* sentry-trace";

}  // namespace herdgate::policy
