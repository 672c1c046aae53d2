// Access control for the protected admin endpoints.
#pragma once

#include <optional>
#include <string_view>

#include "base/address.hpp"
#include "http/head.hpp"
#include "http/problem.hpp"

namespace herdgate::admin {

// Whether only this machine can reach the address.
bool is_local(const Address& address);

// Returns the error response if access is denied. An empty `token` means that none is configured.
std::optional<http::Problem> check_access(const http::Head& request, std::string_view token,
                                          bool is_listener_local);

}  // namespace herdgate::admin
