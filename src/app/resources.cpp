#include "app/resources.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "config/cgroup.hpp"
#include "observe/log.hpp"

namespace herdgate::app {

unsigned get_thread_count(const config::Settings& settings) {
  if (settings.threads) return *settings.threads;
  cpu_set_t allowed;
  const unsigned cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return static_cast<unsigned>(std::min<std::size_t>(cpus, config::read_cgroup_cpu_limit().value_or(cpus)));
}

std::size_t raise_descriptor_limit(const config::Settings& settings) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) getrlimit(RLIMIT_NOFILE, &limit);

  const std::size_t reserved = 32 + std::size_t{8} * get_thread_count(settings);
  const std::size_t available = std::max<std::size_t>(limit.rlim_cur, reserved + 2) - reserved;
  const std::size_t for_origins = std::min(settings.defaults.origin.max_connections, available / 2);
  const std::size_t allowed = available - for_origins;
  const std::size_t requested = settings.limits.max_connections.value_or(allowed);
  // Clients that used every descriptor would leave none for origin connections.
  if (requested > allowed) {
    observe::log(observe::Level::warn,
                 "limits.max_connections is lowered from {} to {}, since only {} descriptors may be open; "
                 "raise ulimit -n or LimitNOFILE",
                 requested, allowed, limit.rlim_cur);
  }
  return std::min(requested, allowed);
}

}  // namespace herdgate::app
