#pragma once

#include <string>
#include <utility>

namespace herdgate::fleet {

struct ReplicaStatus {
  std::string name;
  bool is_up = false;
};

// Reads the name before `is_up`, while the fleet's thread may change both. A name read afterwards could be
// the one that the replica took when Redis went down, and a lease under it would be neither released nor
// taken over.
ReplicaStatus read_replica_status(const auto& fleet) {
  std::string name = fleet.get_replica_name();
  return {std::move(name), fleet.is_up()};
}

}  // namespace herdgate::fleet
