#include "policy/redis_storage.hpp"

#include <doctest/doctest.h>

namespace herdgate::policy {

TEST_CASE("Redis keeps an entry while it is fresh, and then while it can be served stale or revalidated") {
  struct Row {
    Duration age, lifetime, stale_if_error;
    bool has_validator;
    Duration fresh_for, stale_for;
  };
  const TimePoint now = TimePoint{} + 100h;
  for (int index = 0;
       const Row& row : {Row{10s, 60s, 0s, false, 50s, 0s}, Row{10s, 60s, 0s, true, 50s, 5min},
                         Row{10s, 60s, 1h, true, 50s, 1h}, Row{70s, 60s, 30s, false, 0s, 20s},
                         Row{100s, 60s, 30s, false, 0s, 0s}, Row{0s, 48h, 48h, false, 24h, 24h}}) {
    CAPTURE(index);
    const auto retention = compute_redis_retention(
        {.generated_at = now - row.age, .lifetime = row.lifetime, .stale_if_error = row.stale_if_error},
        row.has_validator, now);
    CHECK(retention.fresh_for.count() == row.fresh_for.count());
    CHECK(retention.stale_for.count() == row.stale_for.count());
    ++index;
  }
}

TEST_CASE("a response goes to Redis if it is storable or awaited, unless it is purged") {
  CHECK(should_send_to_redis(false, true, false));
  CHECK(should_send_to_redis(false, false, true));
  CHECK_FALSE(should_send_to_redis(false, false, false));
  CHECK_FALSE(should_send_to_redis(true, true, true));
  CHECK(should_copy_to_outcome({999ms, 1h}));
  CHECK_FALSE(should_copy_to_outcome({1s, 0s}));
  CHECK(get_max_redis_entry_size(1000, 100) == 1200);
  CHECK(get_max_redis_entry_size(std::size_t{1} << 30U, 100) == std::size_t{256} << 20U);
}

TEST_CASE("an entry from Redis is dated by the earliest time, and superseded only by the latest") {
  const TimePoint now = TimePoint{} + 100h;
  CHECK((get_earliest_write_time(now, 60s, 45s) == now - 15s));
  CHECK((get_earliest_write_time(now, 60s, 90s) == now));
  CHECK(is_superseded_locally(now - 2s, 2s, now));
  CHECK_FALSE(is_superseded_locally(now - 2s, 2001ms, now));
}

}  // namespace herdgate::policy
