// A route's `tags` and `evicts`.
#pragma once

#include <string>
#include <vector>

#include "config/type.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::config {

// Each `{name}` must be a parameter of the route's path, which is therefore read first.
Type<policy::RouteSettings> tags_type(std::vector<std::string> policy::RouteSettings::* pointer);

}  // namespace herdgate::config
