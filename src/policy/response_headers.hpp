// Response headers that belong to one client. docs/sharing.md prints these tables.
#pragma once

#include <string_view>

#include "policy/request.hpp"

namespace herdgate::policy {

// The name of a header by which `response` gives its client a new credential, or an empty view.
// Set-Cookie is not considered.
std::string_view find_issued_credential(const http::Head& response, const Request& request);

// Whether a response field goes only to `request`, which caused the fetch. `selector` is the response's.
bool is_for_leader_only(const http::Field& field, const Request& request, const Selector& selector);

}  // namespace herdgate::policy
