// Response headers that refer to the origin by its own address.
#pragma once

#include "http/head.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {

// Under `preserve_host: false`, replaces the origin's URLs in Location, Content-Location and Refresh with
// path-only references, which are correct for every client host that shares the response. Idempotent.
void rewrite_origin_urls(http::Head& response, const Request& request);

}  // namespace herdgate::policy
