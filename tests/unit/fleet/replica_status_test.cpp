#include "fleet/replica_status.hpp"

#include <doctest/doctest.h>

namespace herdgate::fleet {
namespace {

// Goes down and takes a new name after `reads_until_outage` reads, as the fleet's thread may at any moment.
struct RacingFleet {
  mutable int reads_until_outage = 0;

  std::string get_replica_name() const { return reads_until_outage-- > 0 ? "old" : "new"; }
  bool is_up() const { return reads_until_outage-- > 0; }
};

}  // namespace

TEST_CASE("a lease is never requested under the name that a replica takes when Redis goes down") {
  CHECK_FALSE(read_replica_status(RacingFleet{0}).is_up);
  CHECK_FALSE(read_replica_status(RacingFleet{1}).is_up);
  const ReplicaStatus before_outage = read_replica_status(RacingFleet{2});
  CHECK(before_outage.is_up);
  CHECK(before_outage.name == "old");
}

}  // namespace herdgate::fleet
