#pragma once

#include <map>
#include <memory>
#include <vector>

#include "cache/task_list.hpp"
#include "coalesce/coalescer.hpp"
#include "config/settings.hpp"
#include "fleet/lease.hpp"
#include "net/loop.hpp"
#include "observe/access_log.hpp"
#include "observe/counters.hpp"
#include "origin/connection_pool.hpp"
#include "policy/router.hpp"

namespace herdgate::cache {

using RequestPtr = std::shared_ptr<const policy::Request>;

// The settings, and the objects built from them that all threads share.
struct RuntimeConfig {
  // Reads the certificates, and throws std::runtime_error if one is invalid.
  // An origin that `previous` had keeps its OriginGroup.
  explicit RuntimeConfig(config::Settings loaded, const RuntimeConfig* previous = nullptr);

  config::Settings settings;
  policy::Router router;
  // By route index. Routes with the same origin share one.
  std::vector<std::shared_ptr<origin::OriginGroup>> origins;
  // Not a part of the group, because a reload keeps the group and reads the certificates again.
  std::map<const origin::OriginGroup*, net::TlsPtr> origin_tls;
  std::vector<net::TlsPtr> listener_tls;  // In the order of the settings.
};

// Services that last for a worker thread's lifetime.
struct WorkerServices {
  net::Loop& loop;
  coalesce::Coalescer& coalescer;
  observe::Counters& counters;
  TaskList& tasks;
  std::function<void(const observe::AccessRecord&)> log_access;
  // Null without Redis.
  fleet::Fleet* fleet = nullptr;
  fleet::LeaseClient* lease_client = nullptr;
};

// A worker's services and configuration. A request retains its context, so a reload does not affect it.
class WorkerContext : public WorkerServices {
 public:
  WorkerContext(const WorkerServices& services, std::shared_ptr<const RuntimeConfig> config);

  const config::Settings& settings() const { return config_->settings; }
  fleet::LeaseServices get_lease_services() { return {*lease_client, coalescer, counters, settings()}; }
  const policy::Router& router() const { return config_->router; }
  origin::ConnectionPool& get_pool(const policy::Route& route) { return *pools_[route.index]; }
  observe::RouteCounters& get_route_counters(const policy::Route& route) {
    return *route_counters_[route.index];
  }

 private:
  std::shared_ptr<const RuntimeConfig> config_;
  std::vector<std::shared_ptr<origin::ConnectionPool>> pools_;
  std::vector<observe::RouteCounters*> route_counters_;
};

using WorkerContextPtr = std::shared_ptr<WorkerContext>;

}  // namespace herdgate::cache
