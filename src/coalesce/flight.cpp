#include "coalesce/flight.hpp"

#include "coalesce/shard.hpp"

namespace herdgate::coalesce {

Flight::~Flight() {
  if (waiting_group || streaming_group) shard_.abandon_flight(*this);
}

}  // namespace herdgate::coalesce
