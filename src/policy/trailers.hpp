// Which of a response's trailer fields are forwarded, and to whom.
#pragma once

#include <string_view>

#include "http/head.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {

// Removes the fields that a trailer section may not carry (RFC 9110 section 6.5.1), and the hop-by-hop ones.
// `connection_options` is the value of the response's Connection header.
void remove_forbidden_trailers(http::Head& trailers, std::string_view connection_options);

// Returns the fields that waiters may receive. Trailers arrive after the decision to share the response, so
// a field that may belong to the leader is withheld instead.
http::Head select_shared_trailers(http::Head trailers, const Request& leader);

}  // namespace herdgate::policy
