#include "support/test_deployment.hpp"

#include "support/purge.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {

TestDeployment::TestDeployment(int replicas, const std::string& yaml, const Handler& handler)
    : origin_{handler ? handler : Handler{[this](Fetch& fetch) { respond(fetch); }}} {
  auto settings = origin_.yaml();
  if (replicas > 1) settings += redis_.emplace().settings().yaml();
  for (int i = 0; i < replicas; ++i) replicas_.emplace_back(settings + yaml);
}

void TestDeployment::set_response(const Response& response) {
  const std::scoped_lock lock{mutex_};
  response_ = response;
}

void TestDeployment::respond(const Fetch& fetch) {
  std::unique_lock lock{mutex_};
  auto response = response_;
  lock.unlock();
  // A read that fails on a reused connection is sent again, which would distort the fetch count.
  response.headers.add("Connection: close");
  if (response.status == 0) {
    fetch.close();
  } else {
    fetch.respond(response);
  }
}

void TestDeployment::await_idle() const {
  for (const auto& replica : replicas_) await_idle(replica);
}

void TestDeployment::await_idle(const Proxy& replica) const {
  if (redis_) {
    replica.await_idle();
  } else {
    replica.await_metric("herdgate_flights", 0);
  }
}

Response TestDeployment::get_response(std::size_t index, const Request& request) const {
  auto response = (*this)[index].get_response(request);
  await_idle((*this)[index]);
  return response;
}

void TestDeployment::prime(const Request& request, const Headers& headers, const Response& later) {
  set_response({200, headers, "old"});
  REQUIRE(get_response(0, request).summary() == "200 old");
  counted_ = origin_.get_fetch_count();
  set_response(later);
}

Herd TestDeployment::start_requests(int each, const Request& request) const {
  Herd clients;
  for (std::size_t index = 0; index < 3; ++index) clients.add((*this)[index].address(), each, request);
  return clients;
}

int TestDeployment::count_new_fetches() {
  await_idle();
  const int before = counted_;
  counted_ = origin_.get_fetch_count();
  return counted_ - before;
}

void TestDeployment::check_fetches_once_a_second(const std::function<void()>& requests) {
  constexpr auto min_backoff = 900ms;
  const auto started_at = std::chrono::steady_clock::now();
  requests();
  const int fetches = count_new_fetches();
  CHECK(fetches >= 1);
  CHECK(fetches <= 1 + (std::chrono::steady_clock::now() - started_at) / min_backoff);
}

long TestDeployment::get_metric(const std::string& name) const {
  long sum = 0;
  for (const auto& replica : replicas_) sum += replica.get_metric(name);
  return sum;
}

void TestDeployment::run_and_await_purge(const std::function<void()>& action) const {
  std::vector<long> before;
  before.reserve(replicas_.size());
  for (const auto& replica : replicas_) before.push_back(get_purge_count(replica));
  action();
  for (std::size_t index = 0; index < replicas_.size(); ++index) {
    REQUIRE(wait_until([&] { return get_purge_count(replicas_[index]) > before[index]; }));
  }
}

void TestDeployment::purge(std::size_t index, const std::string& json) const {
  run_and_await_purge([&] { REQUIRE(send_purge((*this)[index], json).status == 200); });
}

std::string make_unique_target(const std::string& prefix) {
  static int count = 0;
  return prefix + "/" + std::to_string(++count);
}

Headers make_expired_headers(const std::string& directives) {
  return {"Cache-Control: max-age=100" + (directives.empty() ? "" : ", " + directives), "Age: 200"};
}

bool is_fresh_hit(const Response& response) {
  const auto status = response.cache_status();
  return status.starts_with("herdgate; hit; ttl=") && status != Containing{"ttl=-"} &&
         status != Containing{"stale"};
}

void check_stale(const Response& response, const std::string& reason) {
  CHECK(response.summary() == "200 old");
  CHECK(response.cache_status() == Containing{"herdgate; hit; ttl=-"});
  CHECK(response.cache_status() == Containing{"; detail=" + reason});
}

}  // namespace herdgate::test
