#pragma once

#include "cache/fill_context.hpp"

namespace herdgate::cache {

enum class AcquisitionStatus { pending, fetch_from_origin, flight_completed };

// A fill's first stage with Redis: finds out whether another replica has the response, or is fetching it.
// `fill.lease` must be set.
AcquisitionStatus advance_lease_acquisition(FillContext& fill, TimePoint now);

}  // namespace herdgate::cache
