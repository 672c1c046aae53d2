// HERDGATE_SIM_SEEDS=FIRST-LAST chooses the seeds, and HERDGATE_SIM_TRACE=1 prints what happens.
#include <doctest/doctest.h>
#include <spdlog/fmt/fmt.h>

#include "base/text.hpp"
#include "sim/deployment.hpp"

namespace herdgate::sim {
namespace {

using Fault = RedisServer::Fault;

constexpr Duration busy_time = 4s;

void inject_redis_fault(Deployment& deployment, std::size_t fault_index) {
  RedisServer& redis = deployment.redis;
  auto& items = redis.keyspace.items;
  if (fault_index == 0) redis.restart(world().pick_duration(1s), world().is_one_in(2));
  if (fault_index == 1) items.clear();
  if (fault_index == 2) redis.trims_logs = true;
  if (fault_index == 3) {
    std::erase_if(items,
                  [](const auto& each) { return each.second.expires != never && world().is_one_in(2); });
  }
  if (fault_index == 4) redis.keyspace.is_full = !redis.keyspace.is_full;
  if (fault_index == 5) redis.drops_messages = true;
  if (fault_index == 6) {
    redis.next_fault = [rarity = 3 + world().pick_index(20)] {
      return world().is_one_in(rarity) ? static_cast<Fault>(1 + world().pick_index(RedisServer::fault_count))
                                       : Fault::none;
    };
  }
}

void inject_fault(Deployment& deployment) {
  const auto index = world().pick_index(deployment.replicas.size());
  const auto fault_index = world().pick_index(11);
  world().trace(fmt::format("fault {}, replica {}", fault_index, index));
  if (fault_index < 7) return inject_redis_fault(deployment, fault_index);
  if (!deployment.replicas[index]) return;
  Host& host = *deployment.replicas[index]->host;
  if (fault_index == 7) deployment.restart(index, world().pick_duration(1s));
  if (fault_index == 8)
    host.frozen_until = std::max(host.frozen_until, world().now() + world().pick_duration(3s));
  if (fault_index == 9)
    host.partitioned_until = std::max(host.partitioned_until, world().now() + world().pick_duration(3s));
  if (fault_index == 10) deployment.origin.is_failing = deployment.may_origin_fail = true;
}

void clear_faults(Deployment& deployment) {
  deployment.redis.recover();
  deployment.origin.is_failing = false;
}

// Schedules herds and single reads, with concurrent purges, writes and reloads.
void schedule_traffic(Deployment& deployment, const std::vector<std::size_t>& used, bool purges) {
  for (std::size_t herds = 6 + world().pick_index(10); herds > 0; --herds) {
    const auto resource = used[world().pick_index(used.size())];
    const auto start = world().pick_duration(busy_time);
    const auto spread = world().is_one_in(2) ? 5ms : 400ms;
    const auto schedule = [&](Work work) {
      world().run_after(start + world().pick_duration(spread), std::move(work));
    };
    for (std::size_t count = 1 + world().pick_index(7); count > 0; --count) {
      schedule([&deployment, resource] { deployment.read(resource, world().is_one_in(8)); });
    }
    if (purges && world().is_one_in(3))
      schedule([&deployment, resource] { deployment.change_and_purge(resource); });
    if (purges && world().is_one_in(8)) schedule([&deployment, resource] { deployment.write(resource); });
    if (deployment.has_faults && world().is_one_in(3)) schedule([&deployment] { inject_fault(deployment); });
    if (deployment.has_faults && world().is_one_in(4))
      schedule([&deployment] { deployment.redis.take_snapshot(); });
    if (world().is_one_in(16))
      schedule([&deployment] { deployment.replicas[0] ? deployment.replicas[0]->reload() : void(); });
  }
}

// One seed in four has no fault, and half of those have no purge either.
std::pair<std::string, std::size_t> run_seed(std::uint64_t seed) {
  const bool has_faults = seed % 4 != 0;
  std::mt19937_64 random{seed};
  Deployment deployment{
      seed, {2 + random() % 2, random() % 2 == 0, random() % 2 == 0, has_faults && random() % 4 == 0}};
  deployment.has_faults = has_faults;
  world().max_delay = has_faults && world().is_one_in(3) ? 20ms : 1ms;
  deployment.redis.trims_logs = has_faults && world().is_one_in(4);
  std::vector<std::size_t> used(1 + world().pick_index(3));
  for (auto& resource : used) resource = world().pick_index(resources.size());
  schedule_traffic(deployment, used, seed % 8 != 0);
  world().run_for(busy_time + 400ms);
  clear_faults(deployment);
  if (!has_faults) {
    deployment.await_idle();
    deployment.check_fetches();
    if (seed % 8 == 0 && std::ranges::any_of(deployment.replicas, &Replica::has_timed_out)) {
      deployment.report_violation("a waiter was not woken before its wait_timeout");
    }
  }
  deployment.check_recovery(used);
  return {deployment.violation, deployment.response_count};
}

}  // namespace

TEST_CASE("a fleet keeps its invariants under random faults") {
  const char* range = std::getenv("HERDGATE_SIM_SEEDS");  // NOLINT(concurrency-mt-unsafe): one thread.
  const auto [first, last] = split_once(range == nullptr ? "1-400" : range, '-');
  std::size_t total = 0;
  for (auto seed = parse_number(first).value(); seed <= parse_number(last.empty() ? first : last).value();
       ++seed) {
    CAPTURE(seed);
    const auto [violation, response_count] = run_seed(seed);
    CHECK(violation == "");
    total += response_count;
  }
  MESSAGE("responses checked: ", total);
  CHECK(total > 0);
}

TEST_CASE("a seed runs the same fault_index each time") {
  for (const std::uint64_t seed : {1, 2, 3}) CHECK(run_seed(seed) == run_seed(seed));
}

TEST_CASE("an immediate Redis restart from a snapshot of an earlier log restores no purged entry") {
  constexpr std::size_t lasting = 1;
  Deployment deployment{0, {}};
  deployment.has_faults = true;
  deployment.read(lasting);
  deployment.await_idle();
  deployment.redis.take_snapshot();
  deployment.change_and_purge(lasting);
  deployment.await_idle();
  deployment.redis.keyspace.items.clear();
  world().run_for(1s);
  deployment.redis.restart(0s, true);
  deployment.check_recovery({lasting});
  CHECK(deployment.violation == "");
}

TEST_CASE("Redis may fail at any step of a herd, a purge and another herd, with any fault") {
  constexpr std::size_t lasting = 1;
  for (std::size_t fault_index = 1; fault_index <= RedisServer::fault_count; ++fault_index) {
    for (std::size_t step = 0, calls = 1; step < calls; ++step) {
      CAPTURE(fault_index);
      CAPTURE(step);
      Deployment deployment{0, {.replicas = 2}};
      deployment.has_faults = true;
      deployment.origin.max_delay = 20ms;
      calls = 0;
      deployment.redis.next_fault = [&] {
        return calls++ == step ? static_cast<Fault>(fault_index) : Fault::none;
      };
      for (int count = 0; count < 6; ++count) deployment.read(lasting);
      world().run_after(40ms, [&] { deployment.change_and_purge(lasting); });
      for (int count = 0; count < 6; ++count) world().run_after(50ms, [&] { deployment.read(lasting); });
      world().run_for(200ms);
      clear_faults(deployment);
      deployment.check_recovery({lasting});
      CHECK(deployment.violation == "");
      CHECK(deployment.response_count == 16);
    }
  }
}

}  // namespace herdgate::sim
