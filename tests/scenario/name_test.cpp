// An origin that has a name. support/preload/resolver_shim.cpp replaces the resolver.
#include <csignal>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// Two origins on one port, distinguished by their status, and a proxy that knows them only as origin.test.
struct NamedOrigins {
  explicit NamedOrigins(const std::string& addresses)
      : proxy{"origin: 'http://origin.test:" + get_port(first.address()) +
                  "'\nthreads: 1\nroutes: [{path: /kept, ttl: 5m}]",
              {"LD_PRELOAD=" + get_build_path("libresolver_shim.so"),
               "RESOLVER_SHIM_FILE=" + resolve_to(addresses), "ASAN_OPTIONS=verify_asan_link_order=0"}} {}

  std::string resolve_to(const std::string& addresses) const { return files.write("hosts", addresses); }
  bool wait_until_status(int status) const {
    return wait_until([&] { return proxy.get_response(get("/")).status == status; });
  }

  TempDir files;
  Origin first{respond_with({"Connection: close"}, 200), {.address = "127.0.0.2:0"}};
  Origin second{respond_with({"Connection: close"}, 203),
                {.address = "127.0.0.3:" + get_port(first.address())}};
  Proxy proxy;
};

}  // namespace

TEST_CASE("a changed DNS name is resolved again after a failed connect, and the look-up blocks no request") {
  NamedOrigins named{"127.0.0.2"};
  CHECK(named.proxy.fill(get("/kept")).summary() == "200 response 1");
  named.resolve_to("block");
  named.first.stop();
  // Whether the first or the second of these starts the look-up is the proxy's choice.
  const auto stranded = named.proxy.start_requests(2, get("/stranded"));
  REQUIRE(wait_until([&] { return !named.files.read("hosts.blocked").empty(); }));
  CHECK(named.proxy.get_response(get("/kept")).summary() == "200 response 1");
  named.resolve_to("127.0.0.3");
  CHECK(named.wait_until_status(203));
}

TEST_CASE("a changed DNS name is resolved again while its old address still responds") {
  const NamedOrigins named{"127.0.0.2"};
  CHECK(named.proxy.get_response(get("/")).status == 200);
  named.resolve_to("block");
  sleep_past_ttl(5s);
  CHECK(named.proxy.get_response(get("/")).status == 200);
  named.resolve_to("127.0.0.3");
  CHECK(named.wait_until_status(203));
}

TEST_CASE("a look-up that hangs does not block the exit") {
  NamedOrigins named{"block"};
  auto client = named.proxy.send(get("/"));
  REQUIRE(wait_until([&] { return !named.files.read("hosts.blocked").empty(); }));
  check_problem(client.read(), 504, "dns_timeout");
  named.proxy.signal(SIGTERM);
  CHECK(named.proxy.await_exit() == 0);
}

TEST_CASE("all of a name's addresses are used, and a dead one costs no request") {
  NamedOrigins named{"127.0.0.2 127.0.0.3"};
  CHECK(named.wait_until_status(200));
  CHECK(named.wait_until_status(203));
  named.first.stop();
  for (int i = 0; i < 6; ++i) CHECK(named.proxy.get_response({"POST", "/", {}, "data"}).status == 203);
}

TEST_CASE("a name that does not exist yet gives a 502 until it does") {
  const NamedOrigins named{""};
  const auto response = named.proxy.get_response(get("/"));
  check_problem(response, 502, "dns_error");
  CHECK(response.body != Containing{"origin.test"});
  named.resolve_to("127.0.0.2");
  CHECK(named.wait_until_status(200));
}

}  // namespace herdgate::test
