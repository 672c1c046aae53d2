#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace herdgate::config {

// The lowest memory limit of this process's cgroup and its ancestors, in version 1 or 2.
std::optional<std::size_t> read_cgroup_memory_limit(const std::filesystem::path& root = "/");

// The same for the CPU quota, in whole CPUs, rounded up.
std::optional<std::size_t> read_cgroup_cpu_limit(const std::filesystem::path& root = "/");

}  // namespace herdgate::config
