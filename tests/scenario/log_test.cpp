#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <sstream>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

std::vector<std::string> read_access_lines(const Proxy& proxy, long count) {
  await_value(
      "the number of access lines", [&] { return std::ranges::count(proxy.access_log(), '\n'); }, count);
  std::istringstream text{proxy.access_log()};
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

double get_logged_number(const std::string& line, const std::string& name) {
  return std::stod(line.substr(line.find_first_of("=:", line.find(name)) + 1));
}

Request traced_request() {
  return get("/items/7?key=secret&secret",
             {"Host: shop.test", "X-Request-Id: r-1", "Authorization: Bearer secret", "Cookie: id=secret",
              "traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"});
}

// A named pipe that is open, full, and never read.
class FullPipe {
 public:
  explicit FullPipe(const std::string& path) {
    REQUIRE(mkfifo(path.c_str(), 0600) == 0);
    fd_ = open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(fd_, "12345678", 8) > 0) {
    }
  }
  FullPipe(const FullPipe&) = delete;
  FullPipe& operator=(const FullPipe&) = delete;
  ~FullPipe() { close(fd_); }

 private:
  int fd_ = -1;
};

}  // namespace

TEST_CASE("a text access line has every field, and no credential or query value") {
  const Origin origin;
  const Proxy proxy{origin,
                    "log: {access: true, level: debug}\nroutes: [{path: '/items/{id}', name: items}]"};
  proxy.get_response(traced_request());
  const auto line = read_access_lines(proxy, 1).front();
  CHECK(line ==
        Containing{"Z client=127.0.0.1 method=GET host=shop.test target=/items/7?key=*&* status=200 bytes="});
  CHECK(line == Containing{" result=miss route=items time_ms="});
  CHECK(line == Containing{" wait_ms=0 origin_ms="});
  CHECK(line.ends_with(" request_id=r-1 trace_id=0af7651916cd43dd8448eb211c80319c"));
  CHECK(line + proxy.log() != Containing{"secret"});
}

TEST_CASE("with log.format json, each line of both logs is an object") {
  const Origin origin;
  const Proxy proxy{origin, "log: {access: true, format: json}"};
  proxy.get_response(traced_request());
  const auto line = read_access_lines(proxy, 1).front();
  CHECK(line.starts_with(R"({"time":"2)"));
  CHECK(line == Containing{R"(Z","client":"127.0.0.1","method":"GET","host":"shop.test",)"
                           R"("target":"/items/7?key=*&*","status":200,"bytes":)"});
  CHECK(line == Containing{R"(,"result":"miss","route":"default","time_ms":)"});
  CHECK(line == Containing{R"(,"wait_ms":0,"origin_ms":)"});
  CHECK(line.ends_with(R"(,"request_id":"r-1","trace_id":"0af7651916cd43dd8448eb211c80319c"})"));
  CHECK(proxy.log() == Containing{R"(Z","level":"info","message":"herdgate is ready)"});
  CHECK(proxy.count_log_lines(R"({"time":")") == proxy.count_log_lines(""));
}

TEST_CASE("the access log distinguishes a leader's origin latency from a waiter's wait time") {
  Origin origin;
  const Proxy proxy{origin, "log: {access: true}"};
  auto herd = start_herd(proxy, origin, 30, get("/"));
  sleep_past_ttl(0ms);
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 1", 30}});
  int leaders = 0;
  for (const auto& line : read_access_lines(proxy, 30)) {
    CAPTURE(line);
    const bool is_leader = line != Containing{"result=collapsed"};
    leaders += is_leader ? 1 : 0;
    CHECK(get_logged_number(line, is_leader ? "origin_ms" : "wait_ms") >= 100);
    CHECK(get_logged_number(line, is_leader ? "wait_ms" : "origin_ms") == 0);
    CHECK(get_logged_number(line, "time_ms") >= 100);
  }
  CHECK(leaders == 1);
}

TEST_CASE("a client's text stays inside its field") {
  const Origin origin;
  for (const bool is_json : {false, true}) {
    const Proxy proxy{origin, is_json ? "log: {access: true, format: json}" : "log: {access: true}"};
    proxy.get_response(get("/", {"X-Request-Id: a\" status=500\t\xff%v{}\\"}));
    const auto line = read_access_lines(proxy, 1).front();
    CHECK(line == Containing{is_json ? R"("request_id":"a\" status=500\\x09\\xff%v{}\\"})"
                                     : R"(request_id="a\" status=500\\x09\\xff%v{}\\")"});
  }
}

TEST_CASE("a refused request is logged without the secrets in its target") {
  const Origin origin;
  const Proxy proxy{origin, "log: {access: true}"};
  for (const char* target : {"http://user:secret@shop.test/", "/page#token=secret", "/a b?key=secret"})
    CHECK(proxy.get_response(get(target)).status == 400);
  for (const auto& line : read_access_lines(proxy, 3)) {
    CHECK(line == Containing{"status=400"});
    CHECK(line != Containing{"secret"});
  }
}

TEST_CASE("the access log is off until a reload turns it on, and is flushed at exit") {
  const Origin origin;
  Proxy proxy{origin};
  proxy.get_response(get("/before"));
  proxy.reload(origin.yaml() + "log: {access: true}");
  proxy.start_requests(100, get("/after")).read_responses();
  proxy.signal(SIGTERM);
  CHECK(proxy.await_exit() == 0);
  CHECK(std::ranges::count(proxy.access_log(), '\n') == 100);
  CHECK(proxy.access_log() != Containing{"/before"});
}

TEST_CASE("an error that comes with every request is logged once in five seconds") {
  const Origin origin{respond_with({}), {.started = false}};
  Proxy proxy{origin};
  const auto started_at = std::chrono::steady_clock::now();
  for (int i = 0; i < 100; ++i)
    CHECK(proxy.get_response(get("/?key=secret" + std::to_string(i))).status == 502);
  const auto intervals = (std::chrono::steady_clock::now() - started_at) / 5s;
  proxy.signal(SIGTERM);
  proxy.await_exit();
  CHECK(proxy.count_log_lines("a fetch from") >= 1);
  CHECK(proxy.count_log_lines("a fetch from") <= 1 + intervals);
  CHECK(proxy.log() != Containing{"secret"});
}

TEST_CASE("a full log pipe blocks neither requests nor the exit") {
  const Origin origin;
  const TempDir files;
  const FullPipe pipe{files.path("pipe")};
  const auto address = "unix:" + files.path("socket");
  const auto admin = "unix:" + files.path("admin");
  const auto config = files.write("herdgate.yaml", origin.yaml() + "log: {access: true}\nthreads: 1\n");
  Process process{get_herdgate_binary(),
                  {{"--config", config, "--listen", address, "--admin", admin}, {}, files.path("pipe")}};
  // The admin listener is opened last.
  REQUIRE(wait_until([&] { return std::filesystem::exists(files.path("admin")); }));
  Client client{address};
  // About 12 MB of lines, where the queue holds 8 MiB.
  const auto request = get("/" + std::string(1000, 'a'), {"X-Request-Id: " + std::string(1000, 'b')});
  ResponseCounts responses;
  for (int i = 0; i < 5500; ++i) ++responses[client.get_response(request).summary()];
  CHECK(responses == ResponseCounts{{"200 response 1", 5500}});
  const auto metrics = Client{admin}.get_response(get("/metrics")).body;
  CHECK(metrics == Containing{"\nherdgate_log_lines_dropped_total "});
  CHECK(metrics != Containing{"\nherdgate_log_lines_dropped_total 0\n"});
  process.signal(SIGTERM);
  CHECK(process.wait() == 0);
}

}  // namespace herdgate::test
