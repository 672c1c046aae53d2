#pragma once

#include <memory>
#include <vector>

#include "cache/context.hpp"
#include "coalesce/coalescer.hpp"
#include "fleet/fleet.hpp"

namespace herdgate::admin {

// The daemon state that is available to the admin endpoints.
struct DaemonView {
  coalesce::Coalescer& coalescer;
  // Read it for each request, on the admin listener's thread only: a reload replaces it there.
  std::shared_ptr<const cache::RuntimeConfig> config;
  bool is_admin_local = false;    // Whether every admin address is loopback or a Unix socket.
  fleet::Fleet* fleet = nullptr;  // Null without Redis.
  std::vector<const observe::Counters*> counters;
  std::function<std::size_t()> count_connections;
  TimePoint started_at = Clock::now();
  bool is_draining = false;
  std::uint64_t reloads = 0;
  std::uint64_t failed_reloads = 0;
};

}  // namespace herdgate::admin
