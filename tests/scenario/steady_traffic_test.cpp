// A hot key through several lifetimes, at the pace of real traffic.
#include <atomic>
#include <mutex>
#include <thread>

#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

using SteadyTime = std::chrono::steady_clock::time_point;

struct SteadyRun {
  ResponseCounts other_responses;  // Than fresh hits.
  std::mutex mutex;                // Guards fetches.
  std::vector<SteadyTime> fetches;
  // Whether the machine stalled a process for so long that no proxy could have refreshed in time.
  std::atomic<bool> stalled = false;

  void pause_for(std::chrono::milliseconds time) {
    const auto due = std::chrono::steady_clock::now() + time;
    std::this_thread::sleep_until(due);
    record_delay(due);
  }

  void record_delay(SteadyTime due) {
    if (std::chrono::steady_clock::now() - due > 150ms) stalled = true;
  }

  void respond(Fetch& fetch) {
    {
      const std::scoped_lock lock{mutex};
      fetches.push_back(std::chrono::steady_clock::now());
    }
    pause_for(300ms);
    respond_with({"Cache-Control: max-age=4"})(fetch);
  }

  // Sends 30 requests a second until each replica has given the third refresh's response.
  SteadyRun() {
    const Origin origin{[this](Fetch& fetch) { respond(fetch); }};
    const Redis redis;
    Fleet fleet{origin, redis, 3};
    fleet.fill(0, get("/"));
    for (int sent = 0, in_a_row = 0; in_a_row < 3 && sent < 450; ++sent) {
      const auto sent_at = std::chrono::steady_clock::now();
      redis.call({"PING"});
      record_delay(sent_at);
      const auto response = fleet[sent % 3].get_response(get("/"));
      if (is_fresh_hit(response)) record_delay(sent_at);  // A slow miss would be herdgate's own fault.
      if (!is_fresh_hit(response)) ++other_responses[response.cache_status()];
      in_a_row = response.summary() == "200 response 4" ? in_a_row + 1 : 0;
      pause_for(33ms);
    }
    fleet.await_idle();
  }

  ResponseCounts count_violations() const {
    ResponseCounts found = other_responses;
    if (fetches.size() != 4) found["fetches, not 4"] = static_cast<int>(fetches.size());
    for (std::size_t index = 1; index < fetches.size(); ++index) {
      if (fetches[index] - fetches[index - 1] <= 2500ms)
        ++found["a refresh before the lifetime's last third"];
    }
    return found;
  }
};

}  // namespace

TEST_CASE(
    "under steady traffic over three replicas no request waits, nothing is stale, and a cycle is one fetch") {
  std::optional<SteadyRun> run{std::in_place};
  for (int repeats = 0; run->stalled && !run->count_violations().empty() && repeats < 3; ++repeats)
    run.emplace();
  CHECK(run->count_violations() == ResponseCounts{});
}

}  // namespace herdgate::test
