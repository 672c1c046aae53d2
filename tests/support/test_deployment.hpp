#pragma once

#include <array>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "support/proxy.hpp"
#include "support/redis.hpp"

namespace herdgate::test {

inline constexpr std::array replica_counts{1, 3};

// An origin behind one proxy without Redis, or behind a fleet, so that one test covers both.
class TestDeployment {
 public:
  // `handler` overrides the responses that set_response() and prime() set.
  explicit TestDeployment(int replicas, const std::string& yaml = "", const Handler& handler = nullptr);

  // Indexes wrap around, so every index refers to the same proxy if there is only one.
  const Proxy& operator[](std::size_t index) const { return replicas_[index % replicas_.size()]; }
  Origin& origin() { return origin_; }

  // The origin's response from now on. With status 0 it closes the connection instead.
  void set_response(const Response& response);
  // A replica's response, once all the work that the request began has ended.
  Response get_response(std::size_t index, const Request& request) const;
  // Has the first replica fetch `200 old` with these headers, and then sets the origin's response to `later`.
  void prime(const Request& request, const Headers& headers, const Response& later = make_renewed_response());
  // That many clients on each of three replicas.
  Herd start_requests(int each, const Request& request) const;
  // Once all work has ended, the number of fetches since the last call or the last prime().
  int count_new_fetches();
  // Checks that these requests cost a failing origin one fetch, and at most one more for each time that they
  // outlast the refresh backoff.
  void check_fetches_once_a_second(const std::function<void()>& requests);
  // The sum over all replicas.
  long get_metric(const std::string& name) const;
  // Does something that purges, and waits until every replica has applied that purge.
  void run_and_await_purge(const std::function<void()>& action) const;
  // The same for a call to one replica's admin API, which must succeed.
  void purge(std::size_t index, const std::string& json) const;

  // `200 new`, fresh for a minute.
  static Response make_renewed_response() { return {200, make_cacheable_headers(), "new"}; }

 private:
  void respond(const Fetch& fetch);
  void await_idle() const;
  void await_idle(const Proxy& replica) const;

  std::mutex mutex_;  // Guards response_.
  Response response_ = make_renewed_response();
  int counted_ = 0;
  Origin origin_;
  std::optional<Redis> redis_;
  std::deque<Proxy> replicas_;
};

// A target under the prefix that no earlier call gave.
std::string make_unique_target(const std::string& prefix = "");
// The headers of a response that arrives 100 seconds past its lifetime, with any more directives.
Headers make_expired_headers(const std::string& directives = "");
bool is_fresh_hit(const Response& response);
// Checks for `200 old`, served stale for this reason.
void check_stale(const Response& response, const std::string& reason);

}  // namespace herdgate::test
