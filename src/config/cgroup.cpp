#include "config/cgroup.hpp"

#include <fstream>
#include <string>

#include "base/text.hpp"

namespace herdgate::config {
namespace {

// The lowest limit that `read(directory, is_version_2)` returns for this process's cgroup and its ancestors.
std::optional<std::size_t> find_lowest_limit(const std::filesystem::path& root, std::string_view controller,
                                             const auto& read) {
  std::optional<std::size_t> lowest;
  std::ifstream groups{root / "proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    // `id:controllers:/path`; version 2 names no controllers.
    const auto [controllers, path] = split_once(split_once(line, ':').second, ':');
    if (!controllers.empty() && split_once(controllers, ',').first != controller) continue;
    auto directory = root / "sys/fs/cgroup" / controllers;
    for (const auto& step : std::filesystem::path{path}) {
      directory /= step.relative_path();
      if (const long long limit = read(directory, controllers.empty()); limit > 0) {
        lowest = std::min<std::size_t>(limit, lowest.value_or(limit));
      }
    }
  }
  return lowest;
}

}  // namespace

std::optional<std::size_t> read_cgroup_memory_limit(const std::filesystem::path& root) {
  return find_lowest_limit(root, "memory", [](const std::filesystem::path& directory, bool is_version_2) {
    long long bytes = 0;
    std::ifstream{directory / (is_version_2 ? "memory.max" : "memory.limit_in_bytes")} >> bytes;
    return bytes;
  });
}

std::optional<std::size_t> read_cgroup_cpu_limit(const std::filesystem::path& root) {
  return find_lowest_limit(root, "cpu", [](const std::filesystem::path& directory, bool is_version_2) {
    long long quota = 0;
    long long period = 0;
    std::ifstream{directory / (is_version_2 ? "cpu.max" : "cpu.cfs_quota_us")} >> quota >> period;
    if (!is_version_2) std::ifstream{directory / "cpu.cfs_period_us"} >> period;
    return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
  });
}

}  // namespace herdgate::config
