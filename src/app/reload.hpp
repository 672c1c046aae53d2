#pragma once

#include <memory>

#include "cache/context.hpp"
#include "config/sources.hpp"

namespace herdgate::app {

// Throws std::runtime_error if `admin.token` is the placeholder that `check --print` shows.
void reject_placeholder_token(const config::Settings& settings);

// Reads the settings and the certificates again. Null if any is invalid. Settings that need a restart keep
// their running values. Each problem, and each deferred change, is logged.
std::shared_ptr<const cache::RuntimeConfig> reload_config(const config::Sources& sources,
                                                          const cache::RuntimeConfig& running);

}  // namespace herdgate::app
