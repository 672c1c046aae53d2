// The JSON body of `POST /purge`.
#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "policy/router.hpp"
#include "store/purge.hpp"

namespace herdgate::admin {

// The error is a message that needs no escaping in JSON.
std::expected<store::Purge, std::string> parse_purge(std::string_view body, const policy::Router& router);

}  // namespace herdgate::admin
