#pragma once

#include "config/settings.hpp"
#include "config/sources.hpp"

namespace herdgate::app {

// Serves until SIGTERM or SIGINT, and returns the exit status. SIGHUP reads `sources` again. Throws if it
// cannot start.
int run(const config::Settings& settings, const config::Sources& sources);

}  // namespace herdgate::app
