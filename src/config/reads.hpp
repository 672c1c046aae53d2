// The settings that define which requests are reads, and their cache keys.
#pragma once

#include <string>
#include <vector>

#include "config/type.hpp"
#include "policy/route_settings.hpp"

namespace herdgate::config {

// In upper case, each once, and without GET and HEAD, which are always reads.
Type<std::vector<std::string>> methods_type();
Type<policy::KeySettings> key_type();

}  // namespace herdgate::config
