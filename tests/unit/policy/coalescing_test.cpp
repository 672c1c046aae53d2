#include "policy/coalescing.hpp"

#include <doctest/doctest.h>

namespace herdgate::policy {

TEST_CASE("a purged response serves only requests that arrived before the purge") {
  CHECK(may_receive_purged_response(6, 7));
  CHECK(may_receive_purged_response(7, 7));
  CHECK_FALSE(may_receive_purged_response(8, 7));
}

TEST_CASE("wait_timeout bounds restarted look-ups, overdue flights and promotions") {
  SingleFlight settings;
  settings.wait_timeout = 8s;
  CHECK(should_restart_lookup(1999ms, settings));
  CHECK_FALSE(should_restart_lookup(2s, settings));
  CHECK_FALSE(is_flight_overdue(7999ms, settings));
  CHECK(is_flight_overdue(8s, settings));

  const TimePoint promoted_at{1h};
  settings.on_timeout = OnTimeout::promote;
  CHECK_FALSE(should_lead_after_timeout(settings, promoted_at, promoted_at + 7999ms));
  CHECK(should_lead_after_timeout(settings, promoted_at, promoted_at + 8s));
  settings.on_timeout = OnTimeout::fetch;
  CHECK(should_lead_after_timeout(settings, promoted_at, promoted_at));
}

}  // namespace herdgate::policy
