#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/problem.hpp"
#include "policy/hit_for_miss.hpp"

namespace herdgate::coalesce {

// A generated error, for a request that may not receive the origin's own error response.
struct ErrorResponse {
  http::Problem problem;
  std::string retry_after;

  // For waiters, after the second failure.
  static ErrorResponse make_waiter_error(unsigned status, std::string_view retry_after);
};

// A fetch without a shareable response. It identifies its leader only by digests, so that it means the same
// to the waiters of another replica.
struct UnshareableOutcome {
  policy::ResponseClass response_class = policy::ResponseClass::origin_failure;
  policy::UnshareableReason reason = policy::UnshareableReason::none;
  // In the scope that policy::get_outcome_scope returns.
  policy::Variant leader_variant{};
  unsigned attempt_count = 0;  // Consecutive fetches with this class, or 0 if unknown.
  ErrorResponse error;
  // A request on this replica waited for the response, or the previous one was unshareable too. Otherwise its
  // hit-for-miss marker is inactive, since one response may be an error page. It is not encoded.
  bool is_marker_active = false;

  static UnshareableOutcome make(const policy::Request& request, policy::ResponseClass outcome,
                                 policy::UnshareableReason reason, ErrorResponse failure = {});

  bool should_set_marker() const { return policy::should_set_marker(response_class, attempt_count); }

  std::string encode() const;
  static std::optional<UnshareableOutcome> decode(std::string_view text);
};

using policy::marker_lifetime;

}  // namespace herdgate::coalesce
