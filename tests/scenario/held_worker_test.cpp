// Races between the main thread and a worker thread, which support/preload/hold_shim.cpp blocks.
#include <csignal>
#include <filesystem>

#include "support/load.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// A proxy with two workers and one keep-alive connection to each. The second worker is blocked until
// release_worker(). Connections are assigned to workers in round-robin order.
struct HeldWorkerFixture {
  HeldWorkerFixture() {
    running_client.emplace(proxy.connect()).get_response(get("/"));
    proxy.await_metric("herdgate_flights", 0);
    held_client.emplace(proxy.connect()).get_response(get("/"));
    files.write("hold", "");
    // One of these connections wakes the second worker, if it is already in epoll_wait.
    proxy.connect();
    proxy.connect();
    REQUIRE(wait_until([&] { return std::filesystem::exists(files.path("hold.held")); }));
  }
  HeldWorkerFixture(const HeldWorkerFixture&) = delete;
  HeldWorkerFixture& operator=(const HeldWorkerFixture&) = delete;
  ~HeldWorkerFixture() { release_worker(); }

  void release_worker() const {
    std::error_code ignored;
    std::filesystem::remove(files.path("hold"), ignored);
  }

  static constexpr const char* settings = "threads: 2\ndrain_timeout: 5m\n";
  Origin origin;
  TempDir files;
  Proxy proxy{origin.yaml() + settings,
              {"LD_PRELOAD=" + get_build_path("libhold_shim.so"), "HOLD_SHIM_FILE=" + files.path("hold"),
               "ASAN_OPTIONS=verify_asan_link_order=0"}};
  std::optional<Client> running_client;
  std::optional<Client> held_client;
};

}  // namespace

TEST_CASE_FIXTURE(HeldWorkerFixture, "a reload is logged only after every worker has the new settings") {
  const Origin new_origin{respond_with_target()};
  proxy.start_reload(new_origin.yaml() + settings);
  REQUIRE(wait_until([&] { return running_client->get_response(get("/")).summary() == "200 /"; }));
  // The main thread has either blocked on the held worker, or finished the reload.
  REQUIRE(wait_until([&] { return proxy.process().is_main_thread_sleeping(); }));
  // The log is an asynchronous FIFO, so this request's warning follows every line of the main thread.
  running_client->get_response(get("/", {"X-Forwarded-For: 192.0.2.1"}));
  proxy.await_log("trusted_proxies");
  CHECK(proxy.count_log_lines("settings reloaded") == 0);

  release_worker();
  proxy.await_log("settings reloaded");
  CHECK(held_client->get_response(get("/")).summary() == "200 /");
}

TEST_CASE_FIXTURE(HeldWorkerFixture, "a drain serves a request that the event loop has not yet polled") {
  held_client->send(get("/"));
  running_client->get_response(get("/"));
  proxy.signal(SIGTERM);
  // The held worker's connection has been idle for longer than this one, and its drain task is queued.
  REQUIRE(running_client->socket().is_at_eof());

  release_worker();
  const auto response = held_client->read();
  CHECK(response.status == 200);
  CHECK(response.headers["Connection"] == "close");
  held_client.reset();
  CHECK(proxy.await_exit() == 0);
  CHECK(origin.get_fetch_count() == 1);
}

}  // namespace herdgate::test
