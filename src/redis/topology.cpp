#include "redis/topology.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <map>

#include "base/text.hpp"

namespace herdgate::redis {
namespace {

constexpr std::int64_t slot_count = 16384;

}  // namespace

std::optional<Address> parse_node_address(std::string_view host, std::string_view port,
                                          const Address& sender) {
  const auto number = parse_number<std::uint16_t>(port);
  if (!number || host == "?") return std::nullopt;
  return Address{host.empty() ? sender.host : std::string{host}, *number};
}

std::optional<Topology> Topology::parse_cluster_slots(const Reply& slots, const Address& sender) {
  // Sorted by address, so that moving slots does not change the order of the primaries.
  std::map<std::pair<std::string, std::uint16_t>, std::vector<const Reply*>> ranges;
  for (const Reply& range : slots.items) {
    if (range.items.size() < 3 || range.items[2].items.size() < 2) return std::nullopt;
    const auto& node = range.items[2].items;
    const auto address = parse_node_address(node[0].text, std::to_string(node[1].integer), sender);
    if (!address || range.items[0].integer < 0 || range.items[1].integer >= slot_count) return std::nullopt;
    ranges[{address->host, address->port}].push_back(&range);
  }
  constexpr std::uint16_t unassigned = 0xffff;
  Topology topology{{}, std::vector(slot_count, unassigned)};
  for (const auto& [address, owned] : ranges) {
    for (const Reply* range : owned) {
      for (auto slot = range->items[0].integer; slot <= range->items[1].integer; ++slot) {
        topology.owners[slot] = static_cast<std::uint16_t>(topology.primaries.size());
      }
    }
    topology.primaries.push_back({address.first, address.second});
  }
  if (std::ranges::contains(topology.owners, unassigned)) return std::nullopt;
  return topology;
}

// `key` must have a hash tag.
const Address& Topology::get_primary(std::string_view key) const {
  if (owners.empty()) return primaries.front();
  const auto tag = split_once(split_once(key, '{').second, '}').first;
  boost::crc_optimal<16, 0x1021> crc;
  crc.process_block(tag.begin(), tag.end());
  return primaries[owners[crc.checksum() % slot_count]];
}

}  // namespace herdgate::redis
