// Settings that are valid, but probably not what their author meant.
#pragma once

#include <string>
#include <vector>

#include "policy/router.hpp"

namespace herdgate::config {

std::vector<std::string> find_route_warnings(const policy::Router& router);

}  // namespace herdgate::config
