// The `redis` section. Its short form has already been expanded by overlay_flags().
#pragma once

#include "config/settings.hpp"
#include "config/type.hpp"

namespace herdgate::config {

Type<RedisSettings> redis_type();

}  // namespace herdgate::config
