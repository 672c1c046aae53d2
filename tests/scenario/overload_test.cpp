// Load beyond the limits: each excess request is rejected or has a bounded wait, and others are served.
#include <sys/resource.h>

#include <future>

#include "support/memory.hpp"
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

void allow_many_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  REQUIRE_MESSAGE(limit.rlim_cur >= 16'384, "these tests need a hard limit of 16384 descriptors");
}

std::vector<Client> many_clients(const Proxy& proxy, int count, const std::string& bytes) {
  std::vector<Client> clients;
  clients.reserve(count);
  for (int index = 0; index < count; ++index) clients.emplace_back(proxy.address()).socket().send(bytes);
  return clients;
}

std::string get_cookie(std::size_t size) {
  return "Cookie: a=" + std::string(size, 'a');
}

std::string make_upload(std::size_t size) {
  return "POST /upload HTTP/1.1\r\nHost: api.test\r\nContent-Length: " + std::to_string(size) + "\r\n\r\n";
}

// Never responds to /hung. The body of /large exceeds the socket buffers.
void respond_by_target(Fetch& fetch) {
  const std::string& target = fetch.request.target;
  if (target.starts_with("/hung")) return fetch.pause();
  fetch.respond({200, make_cacheable_headers(), target == "/large" ? std::string(7 * mib, 'x') : target});
}

void check_served(const Proxy& proxy, const Request& request) {
  CHECK(proxy.get_response(request).summary() == "200 " + request.target);
}

void check_rejection(const Response& response, int status, const std::string& cause) {
  check_problem(response, status);
  CHECK(response.body == Containing{cause});
}

// So that no client times out while a slow machine is still connecting the others.
const char* const long_head_timeout = "limits: {head_timeout: 5m}";

}  // namespace

TEST_CASE("many idle and slow clients use little memory and delay no request") {
  allow_many_descriptors();
  const int count = is_memory_measurable() ? 10'000 : 1'000;
  const Origin origin{respond_by_target};
  const Proxy proxy{origin, long_head_timeout};
  const MemoryBound memory{proxy, 16};
  const auto silent = many_clients(proxy, count / 2, "");
  auto slow = many_clients(proxy, count / 2, "GET /slow HTTP/1.1\r\nHo");
  proxy.await_metric("herdgate_connections", count);
  check_served(proxy, get("/"));
  slow.front().socket().send("st: api.test\r\n\r\n");
  CHECK(slow.front().read().summary() == "200 /slow");
  memory.check();
}

TEST_CASE("among many large incomplete header sections the oldest are rejected") {
  allow_many_descriptors();
  const int count = is_memory_measurable() ? 3'000 : 2'000;
  const Origin origin{respond_by_target};
  const Proxy proxy{origin, long_head_timeout};
  const MemoryBound memory{proxy, 128};
  auto clients = many_clients(proxy, count, "GET / HTTP/1.1\r\n" + get_cookie(60 * kib));
  check_served(proxy, get("/", {get_cookie(30 * kib)}));
  check_rejection(clients.front().read(), 503, "too many large requests");
  memory.check();
}

TEST_CASE("a large request whose response has begun is not evicted for other large requests") {
  Origin origin{[](Fetch& fetch) {
    fetch.begin(200, {"Content-Length: 5"});
    fetch.pause();
    fetch.socket.send("whole");
  }};
  // These limits allow 32 MiB: 2,340 requests, each counted by what it has over 16 KiB.
  const Proxy proxy{origin, "limits: {head_timeout: 5m, max_head: 32KiB, max_key_body: 1KiB}\nthreads: 1"};
  allow_many_descriptors();
  auto download = proxy.send(get("/", {get_cookie(30 * kib)}));
  const auto head = download.read_head();
  auto clients = many_clients(proxy, 2'500, "GET / HTTP/1.1\r\n" + get_cookie(30 * kib));
  check_rejection(clients.front().read(), 503, "too many large requests");
  origin.resume();
  CHECK(download.finish(head).summary() == "200 whole");
}

TEST_CASE("large requests that wait for the origin or for their own body are bounded too") {
  struct Case {
    std::string bytes;
    std::string rest;
    int count;
  };
  allow_many_descriptors();
  for (const auto& row : {Case{get("/wait", {"X-Pad: " + std::string(60 * kib, 'a')}).text(), "", 1'800},
                          Case{make_upload(mib) + std::string(mib - 1, 'x'), "x", 100}}) {
    CAPTURE(row.count);
    Origin origin{respond_by_target};
    const Proxy proxy{origin, "routes: [{path: /upload, methods: [POST]}]"};
    const MemoryBound memory{proxy, 200};
    origin.hold();
    auto clients = many_clients(proxy, row.count, row.bytes);
    REQUIRE(wait_until([&] { return proxy.count_log_lines("too many large requests") > 0; }));
    origin.release();
    check_served(proxy, get("/", {get_cookie(30 * kib)}));
    ResponseCounts responses;
    for (Client& client : clients) {
      client.socket().send(row.rest);
      ++responses[std::to_string(client.read().status)];
    }
    CHECK(responses["503"] > 0);
    CHECK(responses["200"] > 0);
    CHECK(responses.size() == 2);
    memory.check();
  }
}

TEST_CASE("large requests whose fetches outlive their clients are bounded too") {
  const auto unresponsive_origin = Socket::bind("127.0.0.1:0");
  unresponsive_origin.listen();
  const Proxy proxy{"origin: {url: 'http://" + unresponsive_origin.address() +
                    "', max_connections: 4, response_timeout: 5m}\n"
                    "limits: {max_key_body: 64KiB, max_head: 4KiB, max_target: 1KiB}\n"
                    "routes: [{path: /upload, methods: [POST]}]\nthreads: 1"};
  // These limits allow 6 MiB: 127 requests, each counted by what it has over 16 KiB.
  const auto upload = [](int key) {
    return Request{"POST", "/upload", {}, make_pattern_bytes(64 * kib, key)};
  };
  for (int key = 1; key <= 127; ++key) {
    const auto disconnecting = proxy.send(upload(key));
    proxy.await_metric("herdgate_flights", key);
  }
  check_rejection(proxy.get_response(upload(0)), 503, "too many large requests are waiting for the origin");
}

TEST_CASE("slow clients are shed when they occupy every client connection or every origin connection") {
  struct Case {
    std::string origin;
    std::string yaml;
    std::string bytes;
    std::string refusal;  // None if herdgate sends no response.
  };
  const std::string few = "limits: {max_connections: 4}";
  const std::vector<Case> rows{
      {"", few, "", ""},
      {"", few, "GET / HTTP/1.1\r\nHo", "limits.max_connections"},
      {"", few, make_upload(mib) + "x", "limits.max_connections"},
      {"", few, get("/large").text(), ""},
      {"max_connections: 4", "", make_upload(mib) + "x", "origin.max_connections"},
      {"max_connections: 4", "defaults: {cache: false}", get("/large").text(), ""},
  };
  // In parallel, since each must exceed herdgate's slow-client timeout.
  const auto run = [](const Case& row) {
    INFO(row.origin, row.yaml, row.bytes);
    const Origin origin{respond_by_target};
    const Proxy proxy{origin.yaml(row.origin) + row.yaml + "\nthreads: 1"};
    auto slow = many_clients(proxy, 4, row.bytes);
    if (!row.origin.empty()) REQUIRE(wait_until([&] { return origin.get_connection_count() == 4; }));
    check_served(proxy, get("/"));
    if (row.refusal.empty()) return;
    int refused = 0;
    for (Client& client : slow) {
      client.socket().shutdown_write();
      refused += client.read().body == Containing{row.refusal} ? 1 : 0;
    }
    CHECK(refused > 0);
  };
  std::vector<std::future<void>> runs;
  runs.reserve(rows.size());
  for (const Case& row : rows) runs.push_back(std::async(std::launch::async, run, row));
  for (auto& each : runs) each.get();
}

TEST_CASE("a client is not classified as slow because of what its connection carried before") {
  Origin origin{respond_by_target};
  const Proxy proxy{origin.yaml("max_connections: 2, max_queue: 1") + "threads: 1\ndefaults: {cache: false}"};
  auto client = proxy.connect();
  CHECK(client.get_response(get("/large")).status == 200);
  const auto holding =
      proxy.send(get("/hung"));  // This connection reuses the handler that sent that response.
  origin.await_fetches(2);
  client.socket().send(make_upload(2) + "x");
  REQUIRE(wait_until([&] { return proxy.get_metric("herdgate_origin_fetches_total") == 3; }));
  // One of these is rejected, which shows that the other is queued.
  auto herd = proxy.start_requests(2, get("/"));
  REQUIRE(wait_until([&] { return proxy.get_metric("herdgate_requests_total", "result=\"error\"") == 1; }));
  client.socket().send("x");
  CHECK(client.read().summary() == "200 /upload");
  CHECK(herd.read_summaries()["200 /"] == 1);
}

TEST_CASE("clients cannot take the descriptors that fetches need") {
  for (const std::string yaml : {"", "limits: {max_connections: 10000}"}) {
    CAPTURE(yaml);
    const Origin origin{[](Fetch& fetch) { fetch.respond({200, {"Connection: close"}, "served"}); }};
    Proxy proxy{origin.yaml() + yaml, {}, 128};
    proxy.freeze();  // So that all arrive at once.
    Herd herd;
    for (int key = 0; key < 200; ++key)
      herd.add(proxy.address(), 1, get("/" + std::to_string(key), {"Connection: close"}));
    proxy.thaw();
    CHECK(herd.read_summaries() == ResponseCounts{{"200 served", 200}});
  }
}

TEST_CASE("a fetch that finds no descriptor gets a 503 that says so, at once") {
  if (!is_memory_measurable()) return;  // A sanitizer needs descriptors of its own.
  const Origin origin{[](Fetch& fetch) {
    fetch.respond({200, make_cacheable_headers().with("Connection: close"), fetch.request.target});
  }};
  const Proxy proxy{origin.yaml("connect_timeout: 5m")};
  auto client = proxy.connect();
  CHECK(client.get_response(get("/stored")).status == 200);
  const auto before = proxy.process().limit_descriptors(0);
  check_rejection(client.get_response(get("/")), 503, "file descriptors");
  CHECK(client.get_response(get("/stored")).status == 200);
  auto new_client = proxy.send(get("/"));
  REQUIRE(wait_until([&] { return proxy.count_log_lines("new connections must wait") > 0; }));
  proxy.process().limit_descriptors(before);
  CHECK(new_client.read().summary() == "200 /");
}

TEST_CASE("clients that pipeline and never read get back-pressure") {
  const Origin origin{
      [](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), std::string(512 * kib, 'x')}); }};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  const MemoryBound memory{proxy, 4};
  std::string requests;
  while (requests.size() < mib) requests += get("/").text();
  auto clients = many_clients(proxy, 50, "");
  for (Client& client : clients) client.socket().try_send(requests);
  for (Client& client : clients) CHECK(client.read_head().status == 200);
  CHECK(proxy.get_response(get("/")).body.size() == 512 * kib);
  CHECK(origin.get_fetch_count() == 1);
  memory.check();
}

TEST_CASE("a hung origin under constant load costs bounded memory, and hits continue") {
  constexpr int count = 500;
  Origin origin{respond_by_target};
  const Proxy proxy{origin.yaml("max_connections: 8, max_queue: 8, response_timeout: 5m")};
  proxy.fill(get("/stored"));
  const MemoryBound memory{proxy, 8};
  Herd stuck;
  for (int key = 0; key < 16; ++key) stuck.add(proxy.address(), 1, get("/hung" + std::to_string(key)));
  proxy.await_metric("herdgate_flights", 16);
  origin.await_fetches(9);
  auto client = proxy.connect();
  check_rejection(client.get_response(get("/hung")), 503, "max_queue");
  ResponseCounts responses;
  for (int key = 0; key < count; ++key) {
    ++responses[std::to_string(client.get_response(get("/hung/" + std::to_string(key))).status)];
    ++responses[client.get_response(get("/stored")).summary()];
  }
  CHECK(responses == ResponseCounts{{"503", count}, {"200 /stored", count}});
  CHECK(origin.get_fetch_count() == 9);
  memory.check();
}

}  // namespace herdgate::test
