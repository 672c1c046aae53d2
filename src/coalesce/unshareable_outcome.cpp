#include "coalesce/unshareable_outcome.hpp"

#include <spdlog/fmt/fmt.h>

#include "base/text.hpp"

namespace herdgate::coalesce {
namespace {

// In the order of policy::ResponseClass.
constexpr auto outcome_names = std::to_array<std::string_view>({"", "unshared", "refused", "failed"});

}  // namespace

ErrorResponse ErrorResponse::make_waiter_error(unsigned status, std::string_view retry_after) {
  return {{status, "proxy_internal_response", "the origin failed twice for requests like this one"},
          std::string{retry_after}};
}

UnshareableOutcome UnshareableOutcome::make(const policy::Request& request, policy::ResponseClass outcome,
                                            policy::UnshareableReason reason, ErrorResponse failure) {
  return {outcome, reason,
          request.route->get_selector(policy::get_outcome_scope(outcome))->compute_variant(request), 0,
          std::move(failure)};
}

std::string UnshareableOutcome::encode() const {
  return fmt::format("{} {} {} {} {} {}", outcome_names.at(static_cast<std::size_t>(response_class)),
                     policy::get_reason_name(reason), to_hex(as_bytes(leader_variant)), attempt_count,
                     error.problem.status, error.retry_after);
}

std::optional<UnshareableOutcome> UnshareableOutcome::decode(std::string_view text) {
  const auto* name = std::find(outcome_names.begin() + 1, outcome_names.end(), take_until(text, ' '));
  const auto reason = policy::parse_reason(take_until(text, ' '));
  const auto leader = parse_hex_digest(take_until(text, ' '));
  const auto attempts = parse_number<unsigned>(take_until(text, ' '));
  const auto status = parse_number<unsigned>(take_until(text, ' '));
  if (name == outcome_names.end() || !leader || !attempts || !status ||
      text != escape_control_characters(text)) {
    return std::nullopt;
  }
  const auto outcome = static_cast<policy::ResponseClass>(name - outcome_names.begin());
  if (outcome == policy::ResponseClass::origin_failure && (*status < 400 || *status > 999))
    return std::nullopt;
  return UnshareableOutcome{outcome, reason, *leader, *attempts,
                            ErrorResponse::make_waiter_error(*status, text)};
}

}  // namespace herdgate::coalesce
