// Max-Forwards on OPTIONS and TRACE (RFC 9110 section 7.6.2).
#pragma once

#include "http/head.hpp"

namespace herdgate::policy {

// Decrements Max-Forwards. Returns false if it was 0, which makes herdgate the final recipient.
// Other methods and malformed values are forwarded unchanged.
[[nodiscard]] bool try_decrement_max_forwards(http::Head& request);

}  // namespace herdgate::policy
