#pragma once

#include "config/settings.hpp"
#include "config/type.hpp"

namespace herdgate::config {

// The whole file.
const Type<Settings>& settings_type();

}  // namespace herdgate::config
