// A fill fetches the full response. These rules apply one client's HEAD, conditions and range to it, or
// decide that the request must be passed to the origin unchanged.
#pragma once

#include "http/conditional.hpp"
#include "policy/freshness.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {

// Whether the request asks for a byte range of a response with this status.
bool requests_range(const http::Head& request, unsigned status);

// Whether the range is `bytes=0-`, with which media players and download managers begin.
bool is_full_range(const http::Head& request);

// Empty if the request must be passed. `can_slice` is false if a range would cost the whole body.
std::optional<http::ContentSelection> select_client_content(const http::Head& request,
                                                            const http::Head& response,
                                                            std::optional<std::uint64_t> length,
                                                            bool can_slice, WallTime now);

// Whether the origin may have rejected a fill only because it was a GET of the full response.
bool may_accept_only_partial(const Request& request, unsigned status);

// Whether the response to a passed HEAD, conditional or range request shows that its key is cacheable.
bool is_response_cacheable(const Request& request, http::Head response, const Timing& timing);

}  // namespace herdgate::policy
