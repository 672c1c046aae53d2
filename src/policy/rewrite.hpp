// Applies a route's `key` settings to a read before it is keyed and forwarded.
#pragma once

#include <string>

#include "http/head.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::policy {

struct Request;

void rewrite_query(std::string& target, const KeySettings& key);
void filter_cookies(http::Head& request, const KeySettings& key);

// An origin treats a withheld cookie as missing, and its Set-Cookie would replace the client's session.
void strip_conflicting_set_cookie(http::Head& response, const Request& request);

}  // namespace herdgate::policy
