// The command line, the config file and start-up.
#include <filesystem>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

struct Finished {
  int exit_code;
  std::string out;
  std::string err;
};

Finished run_herdgate(const Command& command) {
  Process process{get_herdgate_binary(), command};
  const int exit_code = process.wait();
  return {exit_code, process.out(), process.err()};
}

// Three lines, which prevent an unexpected start-up from binding the default ports.
std::string file_start(const Origin& origin) {
  return origin.yaml() + "listen: 127.0.0.1:0\nadmin: {listen: '127.0.0.1:0'}\n";
}

}  // namespace

TEST_CASE("--help and --version print to stdout and succeed") {
  const auto help = run_herdgate({{"--help"}});
  CHECK(help.exit_code == 0);
  for (const std::string word : {"--config", "--origin", "--listen", "--admin", "--ttl", "--share",
                                 "--trusted-proxies", "--threads", "--log-level", "check"}) {
    CHECK(help.out == Containing{word});
  }
  const auto version = run_herdgate({{"--version"}});
  CHECK(version.exit_code == 0);
  CHECK(version.out.starts_with("herdgate "));
}

TEST_CASE("flags alone put a cache in front of an origin") {
  const Origin origin{respond_with({})};
  const Proxy proxy{
      Command{{"--origin", origin.url(), "--listen", "127.0.0.1:0", "--admin", "off", "--ttl", "20s",
               "--share", "everyone", "--threads", "2", "--trusted-proxies", "10.0.0.0/8,127.0.0.1"}}};
  CHECK(proxy.admin_address().empty());
  for (const std::string cookie : {"Cookie: a=1", "Cookie: a=2"}) {
    CHECK(proxy.get_response(get("/", {cookie, "X-Forwarded-Proto: https"})).summary() == "200 response 1");
  }
  CHECK(origin.get_request(1).headers["X-Forwarded-Proto"] == "https");
}

TEST_CASE("flags override variables, which override the file") {
  const TempDir files;
  const Origin in_file{respond_with({}, 201)};
  const Origin in_variable{respond_with({}, 202)};
  const Origin in_flag{respond_with({}, 203)};
  const auto file = files.write("a.yaml", file_start(in_file));
  const std::vector<std::string> variables{"HERDGATE_ORIGIN=" + in_variable.url()};
  CHECK(Proxy{Command{{"--config", file}}}.get_response(get("/")).status == 201);
  CHECK(Proxy{Command{{"--config", file}, variables}}.get_response(get("/")).status == 202);
  CHECK(Proxy{Command{{"--config", file, "--origin", in_flag.url()}, variables}}
            .get_response(get("/"))
            .status == 203);
}

TEST_CASE("a file with a BOM, CRLF, variables and anchors works as a plain one does") {
  const TempDir files;
  const Origin origin{respond_with({})};
  const auto file = files.write(
      "a.yaml",
      "\xEF\xBB\xBForigin: ${API}\r\nlisten: 127.0.0.1:0\r\nadmin:\r\n  listen: 127.0.0.1:0\r\nroutes:\r\n"
      "  - &base\r\n    path: /a\r\n    ttl: ${UNSET_TTL:-1m}\r\n    share: Everyone\r\n  - <<: *base\r\n    "
      "path: /b\r\n");
  const Proxy proxy{Command{{"--config", file}, {"API=" + origin.url()}}};
  proxy.get_response(get("/b", {"Cookie: a=1"}));
  CHECK(proxy.get_response(get("/b")).summary() == "200 response 1");
}

TEST_CASE("check accepts a good file, and prints settings that it accepts too") {
  const TempDir files;
  const Origin origin;
  const auto file = files.write("a.yaml", file_start(origin) + "routes: [{path: /trending, ttl: 20s}]\n");
  CHECK(run_herdgate({{"check", file}}).exit_code == 0);
  const auto printed = run_herdgate({{"check", file, "--print"}});
  CHECK(printed.exit_code == 0);
  for (const std::string part : {"/trending", "ttl: 20s", "wait_timeout: 10s", "lease: 30s"})
    CHECK(printed.out == Containing{part});
  CHECK(run_herdgate({{"check", files.write("b.yaml", printed.out), "--print"}}).out == printed.out);
  CHECK(origin.get_connection_count() == 0);
}

TEST_CASE("check and start-up refuse a bad file with a message that names the cause") {
  struct Case {
    std::string yaml;
    std::vector<std::string> mentions;
  };
  const TempDir files;
  const Origin origin;
  for (const auto& row : std::vector<Case>{
           {"single_flight: {wait_timeout: 0s}", {"wait_timeout", "positive", "bad.yaml:4"}},
           {"single_flight: {wait_timeout: -1s}", {"wait_timeout"}},
           {"single_flight: {lease: 0}", {"lease", "positive"}},
           {"single_flight: {wait_timeout: 10s, lease: 10s}", {"lease", "wait_timeout"}},
           {"single_flight: {lease: 20s}\nroutes: [{path: /, single_flight: {wait_timeout: 1m}}]",
            {"lease", "wait_timeout"}},
           {"single_flight: {distributed: true}", {"distributed", "edis"}},
           {"thraeds: 2\ncache: {max_memory: lots}",
            {"thraeds", "threads", "bad.yaml:4", "max_memory", "bad.yaml:5"}},
           {"threads: 1\nthreads: 2", {"threads", "bad.yaml:5"}},
           {"defaults: {ttl: 20}", {"ttl", "unit"}},
           {"defaults: {share: all}", {"share", "everyone"}},
           {"trusted_proxies: [10.0.0.0/99]", {"trusted_proxies"}},
           {"routes: [{path: /a/*}, {path: /a/b}]", {"/a/b"}},
           {"routes: [", {"bad.yaml"}},
       }) {
    CAPTURE(row.yaml);
    const auto file = files.write("bad.yaml", file_start(origin) + row.yaml + "\n");
    for (const std::string how : {"check", "--config"}) {
      const auto result = run_herdgate({{how, file}});
      CHECK(result.exit_code == 1);
      for (const auto& part : row.mentions) CHECK(result.err == Containing{part});
    }
  }
}

TEST_CASE("a missing file, a missing origin and a bad flag are each named") {
  struct Case {
    std::vector<std::string> arguments;
    std::string expected_text;
  };
  const TempDir files;
  const Origin origin;
  const auto good = files.write("good.yaml", file_start(origin));
  for (const auto& row : std::vector<Case>{
           {{"--config", files.path("absent.yaml")}, "absent.yaml"},
           {{"check", files.path("absent.yaml")}, "absent.yaml"},
           {{"check", files.write("empty.yaml", "")}, "origin"},
           {{"--config", good, "--ttl", "soon"}, "ttl"},
           {{"--config", good, "--origin", "ftp://" + origin.address()}, "origin"},
           {{"--config", good, "--frobnicate"}, "--frobnicate"},
       }) {
    const auto result = run_herdgate({row.arguments});
    CAPTURE(row.expected_text);
    CHECK(result.exit_code > 0);
    CHECK(result.exit_code < 128);
    CHECK(result.err == Containing{row.expected_text});
  }
}

TEST_CASE("an address in use stops start-up with a message that names it") {
  const TempDir files;
  const Origin origin;
  const Origin on_socket{respond_with({}), {.address = "unix:" + files.path("taken")}};
  const auto file = files.write("a.yaml", file_start(origin));
  for (const std::string flag : {"--listen", "--admin"}) {
    for (const auto& address : {origin.address(), on_socket.address()}) {
      const auto result = run_herdgate({{"--config", file, flag, address}});
      CHECK(result.exit_code == 1);
      CHECK(result.err == Containing{address});
      CHECK(result.err == Containing{"in use"});
      CHECK(result.err != Containing{"herdgate is ready"});
    }
  }
}

TEST_CASE("a Unix listener replaces a dead socket and takes its mode") {
  const TempDir files;
  const auto address = "unix:" + files.path("proxy");
  Socket::bind(address).close();
  const Origin origin;
  const Proxy proxy{origin, "listen: {address: '" + address + "', mode: '0660'}"};
  CHECK(proxy.get_response(get("/")).status == 200);
  CHECK(static_cast<int>(std::filesystem::status(files.path("proxy")).permissions()) == 0660);
}

TEST_CASE("a variable that only looks like one of herdgate's is named at start") {
  const Origin origin;
  const Proxy proxy{origin.yaml(),
                    {"HERDGATE_REDIS_URL=secret", "HERDGATE_SERVICE_HOST=a", "HERDGATE_TTL=1s"}};
  CHECK(proxy.log() == Containing{"HERDGATE_REDIS_URL is none of herdgate's variables"});
  CHECK(proxy.count_log_lines("HERDGATE_") == 1);
  CHECK(proxy.log() != Containing{"secret"});
}

TEST_CASE("the health command needs no token, even one that the file names") {
  const Origin origin;
  const Proxy proxy{origin};
  const TempDir files;
  const auto file =
      files.write("herdgate.yaml", "admin: {listen: '" + proxy.admin_address() + "', token: '${UNSET}'}");
  Process health{get_herdgate_binary(), {{"health", "--config", file}}};
  CHECK(health.wait() == 0);
}

TEST_CASE("the admin listener serves the health endpoints, and the proxy's listener does not") {
  const Origin origin;
  const Proxy proxy{origin};
  CHECK(Client{proxy.admin_address()}.get_response(get("/healthz")).status == 200);
  CHECK(origin.get_fetch_count() == 0);
  CHECK(proxy.get_response(get("/healthz")).summary() == "200 response 1");
}

}  // namespace herdgate::test
