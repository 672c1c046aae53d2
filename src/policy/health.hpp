// Health checks, which must see the origin's current state. docs/sharing.md prints these tables.
#pragma once

#include <string_view>

#include "http/head.hpp"

namespace herdgate::policy {

// Whether a load balancer or an orchestrator sent the request, by its User-Agent.
bool is_probe_agent(const http::Head& request);

bool is_health_path(std::string_view target);

}  // namespace herdgate::policy
