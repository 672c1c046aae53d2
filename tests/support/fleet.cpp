#include "support/fleet.hpp"

#include <utility>

#include "support/scenario.hpp"

namespace herdgate::test {

Fleet::Fleet(const Origin& origin, RedisSettings redis, int count, std::string yaml)
    : origin_yaml_{origin.yaml()}, redis_{std::move(redis)}, yaml_{std::move(yaml)} {
  for (int i = 0; i < count; ++i) add();
}

Proxy& Fleet::add(const RedisSettings& redis, const std::string& yaml) {
  return replicas_.emplace_back(origin_yaml_ + redis.yaml() + yaml);
}

Herd Fleet::start_requests(int each, const Request& request) const {
  Herd clients;
  for (const auto& replica : replicas_) {
    if (!replica.is_killed()) clients.add(replica.address(), each, request);
  }
  return clients;
}

long Fleet::get_metric(const std::string& name) const {
  long sum = 0;
  for (const auto& replica : replicas_) sum += replica.is_killed() ? 0 : replica.get_metric(name);
  return sum;
}

void Fleet::await_waiters(long count) const {
  await_value("the fleet's waiter count", [&] { return get_metric("herdgate_waiters"); }, count);
  for (const auto& replica : replicas_) {
    if (!replica.is_killed()) replica.await_metric("herdgate_redis_calls", 0);
  }
}

void Fleet::await_idle() const {
  for (const auto& replica : replicas_) {
    if (!replica.is_killed()) replica.await_idle();
  }
}

Response Fleet::fill(std::size_t index, const Request& request) const {
  auto response = replicas_.at(index).get_response(request);
  replicas_.at(index).await_idle();
  return response;
}

namespace {

long count_live_replicas(const Fleet& fleet) {
  long count = 0;
  for (const auto& replica : fleet.replicas()) count += replica.is_killed() ? 0 : 1;
  return count;
}

}  // namespace

Herd start_waiters(const Fleet& fleet, int each, const Request& request) {
  const auto before = fleet.get_metric("herdgate_waiters");
  auto herd = fleet.start_requests(each, request);
  fleet.await_waiters(before + each * count_live_replicas(fleet));
  return herd;
}

Herd start_herd(const Fleet& fleet, Origin& origin, int each, const Request& request) {
  origin.hold();
  const int before = origin.get_fetch_count();
  auto herd = fleet.start_requests(each, request);
  origin.await_fetches(before + 1);
  fleet.await_waiters(each * count_live_replicas(fleet) - 1);
  return herd;
}

void check_one_fetch(const Fleet& fleet, Origin& origin, const std::string& target) {
  const int next = origin.get_fetch_count() + 1;
  auto herd = start_herd(fleet, origin, 3, get(target));
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response " + std::to_string(next),
                                                 static_cast<int>(3 * count_live_replicas(fleet))}});
  fleet.await_idle();
  CHECK(origin.get_fetch_count() == next);
}

CheckResult check_connection(const std::string& yaml) {
  const TempDir files;
  Process check{get_herdgate_binary(), {{"check", files.write("a.yaml", yaml), "--connect"}}};
  const int exit_code = check.wait();
  return {exit_code, check.out() + check.err()};
}

}  // namespace herdgate::test
