// The settings of routes, and those that they inherit.
#pragma once

#include "config/settings.hpp"
#include "config/type.hpp"

namespace herdgate::config {

// The top level has these too.
Type<policy::OriginSettings> origin_type();
Fields<policy::SingleFlight> waiting_fields();

Type<Settings> defaults_type();
Type<Settings> routes_type();

// The keys of `defaults` whose values have no effect there or on any route.
Fields<policy::RouteSettings> find_ineffective_defaults(const Settings& settings);

}  // namespace herdgate::config
