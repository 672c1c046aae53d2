#include "policy/max_forwards.hpp"

#include <limits>

#include "base/text.hpp"

namespace herdgate::policy {

bool try_decrement_max_forwards(http::Head& request) {
  const auto value = request.get_single(http::Name::max_forwards).value_or("");
  if (value.empty() || !std::ranges::all_of(value, is_digit)) return true;
  if (request.method != "OPTIONS" && request.method != "TRACE") return true;
  const auto hop_count = parse_number<std::int32_t>(value).value_or(std::numeric_limits<std::int32_t>::max());
  if (hop_count == 0) return false;
  request.set(http::Name::max_forwards, std::to_string(hop_count - 1));
  return true;
}

}  // namespace herdgate::policy
