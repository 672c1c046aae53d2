// How the cache handled one request, for Cache-Status (RFC 9211), the counters and the access log.
#pragma once

#include <string>
#include <string_view>

#include "coalesce/waiter.hpp"
#include "observe/counters.hpp"

namespace herdgate::cache {

struct CacheStatus {
  observe::RequestResult result = observe::RequestResult::pass;
  std::string_view forward_reason;  // Why the request was not a hit. A literal.
  std::string splitting_header;
  policy::UnshareableReason reason = policy::UnshareableReason::none;
  Duration remaining_ttl{};
  std::string_view hit_detail;  // A literal.
  Duration wait_time{};
  Duration origin_time{};
  bool is_revalidated = false;
  bool is_stored = false;

  void record(const coalesce::CachedResponse& response, TimePoint now);
  void record(coalesce::MissDetail miss);
  // The request is passed to the origin, perhaps after the cache had a response that it could not use.
  void record_pass();
  // Appends the field's value, or nothing for a request that was rejected before the look-up.
  void format(std::string& out) const;
};

}  // namespace herdgate::cache
