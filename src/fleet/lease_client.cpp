#include "fleet/lease_client.hpp"

#include <spdlog/fmt/fmt.h>

#include <ranges>

#include "base/text.hpp"
#include "fleet/lease.hpp"
#include "policy/redis_storage.hpp"

namespace herdgate::fleet {

LeaseClient::LeaseClient(net::Loop& loop, Fleet& fleet, unsigned worker_index,
                         const config::Settings& settings, observe::Counters& counters)
    : fleet_{fleet},
      worker_index_{worker_index},
      max_entry_size_{policy::get_max_redis_entry_size(settings.cache.max_object, settings.limits.max_head)},
      counters_{counters},
      client_{loop, fleet.options(), fleet.topology(), max_entry_size_ + config::mib},
      timer_{loop, *this} {}

void LeaseClient::call(redis::Command command, redis::Callback callback) {
  counters_.redis_calls.add();
  client_.call(std::move(command), [this, callback = std::move(callback),
                                    started_at = Clock::now()](redis::Result result) mutable {
    counters_.redis_time.add(Clock::now() - started_at);
    if (result) {
      fleet_.report_success();
    } else {
      fleet_.report_failure(result.error());
    }
    callback(std::move(result));
    counters_.redis_calls.add(-1);
  });
}

// When the circuit breaker opens, the replica changes its name, which frees all of its leases.
void LeaseClient::release(const LeaseParameters& claim) {
  if (!fleet_.is_up()) return;
  call(make_finish_command(claim, {}), [this, claim](const redis::Result& result) {
    if (!result && result.error().kind == redis::Error::Kind::unreachable) release(claim);
  });
}

std::uint64_t LeaseClient::add(Lease& lease, Duration tick_interval) {
  tick_interval_ = tick_interval;
  if (!timer_.is_set()) timer_.set(Clock::now() + tick_interval_);
  leases_.emplace(++last_lease_id_, &lease);
  return last_lease_id_;
}

Lease* LeaseClient::find(std::uint64_t id) const {
  const auto found = leases_.find(id);
  return found == leases_.end() ? nullptr : found->second;
}

std::string LeaseClient::make_token(std::string_view replica_name, std::uint64_t id) const {
  return fmt::format("{}:{}:{}", replica_name, worker_index_, id);
}

std::size_t LeaseClient::parse_worker_index(std::string_view token) {
  return parse_number(split_once(split_once(token, ':').second, ':').first).value_or(0);
}

void LeaseClient::handle_notification(std::string_view token) const {
  if (Lease* lease = find(parse_number(token.substr(token.rfind(':') + 1)).value_or(0)))
    lease->handle_notification();
}

void LeaseClient::wake() {
  const auto now = Clock::now();
  timer_.set(leases_.empty() ? never : now + tick_interval_);
  // The ids are copied, because a tick may destroy any lease, or create others.
  for (const auto id : std::ranges::to<std::vector>(std::views::keys(leases_))) {
    if (Lease* lease = find(id)) lease->tick(now);
  }
}

}  // namespace herdgate::fleet
