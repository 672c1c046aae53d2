// The CPU and file descriptor limits of this process.
#pragma once

#include <cstddef>

#include "config/settings.hpp"

namespace herdgate::app {

// `threads`, or else the CPUs that affinity and the cgroup's quota allow.
unsigned get_thread_count(const config::Settings& settings);

// Raises the descriptor limit to the hard limit. Returns the maximum number of client connections.
std::size_t raise_descriptor_limit(const config::Settings& settings);

}  // namespace herdgate::app
