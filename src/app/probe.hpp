#pragma once

#include <string>
#include <vector>

#include "config/settings.hpp"

namespace herdgate::app {

// Throws std::runtime_error, naming the file and the cause, if one cannot be used or is out of date.
void check_certificates(const config::Settings& settings);

// Connects to each origin, and tries all that a fleet needs of Redis. Returns a message for each failure.
std::vector<std::string> probe_connections(const config::Settings& settings);

}  // namespace herdgate::app
