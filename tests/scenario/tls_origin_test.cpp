// TLS to the origin and to Redis.
#include "scenario/tls_deployment.hpp"

namespace herdgate::test {

TEST_CASE("SNI is the origin URL's host name or server_name, and never an address") {
  Authority authority;
  const Origin origin;
  const TlsBridge bridge{origin.address(), {authority.issue("DNS:localhost,DNS:*.shop.test,IP:127.0.0.1")}};
  for (const auto& row :
       std::vector<RedisArguments>{{"localhost", "", "localhost"},
                                   {"127.0.0.1", "", ""},
                                   {"127.0.0.1", ", server_name: api.shop.test.", "api.shop.test"}}) {
    const Proxy proxy{https_origin(bridge, "ca: " + authority.ca() + row[1], "", row[0])};
    CHECK(proxy.get_response(get("/", {"Host: other.test"})).status == 200);
    CHECK(bridge.server_name() == row[2]);
  }
}

TEST_CASE("an origin's bad certificate is a 502 that names the cause") {
  Authority authority;
  Authority untrusted_authority;
  const Origin origin;
  const auto own = "ca: " + authority.ca();
  const auto check = [&](const Certificate& certificate, const std::string& tls, const std::string& cause) {
    const TlsBridge bridge{origin.address(), {certificate}};
    const Proxy proxy{https_origin(bridge, tls)};
    const auto response = proxy.get_response(get("/"));
    check_problem(response, 502, "tls_certificate_error");
    CHECK(response.body == Containing{cause});
    proxy.await_log(cause);
    CHECK(tls_refusal(https_origin(bridge, tls), {"check", "--connect"}) == Containing{cause});
  };
  check(authority.issue(), "", "unable to get local issuer certificate");
  check(untrusted_authority.issue(), own, "unable to get local issuer certificate");
  check(authority.issue("IP:127.0.0.1", -1), own, "certificate has expired");
  check(authority.issue("DNS:other.test"), own, "IP address mismatch");
  check(authority.issue(), own + ", server_name: api.test", "hostname mismatch");
  CHECK(origin.get_fetch_count() == 0);
}

TEST_CASE("the system's authorities are trusted unless ca is set") {
  Authority system;
  const Authority own;
  const Origin origin;
  const TlsBridge bridge{origin.address(), {system.issue()}};
  const RedisArguments variables{"SSL_CERT_FILE=" + system.ca()};
  CHECK(Proxy{https_origin(bridge, ""), variables}.get_response(get("/")).status == 200);
  CHECK(Proxy{https_origin(bridge, "ca: " + own.ca()), variables}.get_response(get("/")).status == 502);
}

TEST_CASE("an origin that requires a client certificate gets it, or the 502 names the cause") {
  Authority authority;
  const Origin origin;
  const TlsBridge bridge{origin.address(), {authority.issue(), authority.ca()}};
  const auto own = "ca: " + authority.ca();
  const Proxy known{https_origin(bridge, own + ", " + authority.issue("DNS:proxy.test").yaml())};
  CHECK(known.get_response(get("/")).summary() == "200 response 1");
  const Proxy nameless{https_origin(bridge, own)};
  for (const auto& request : {get("/"), Request{"POST", "/", {}, make_pattern_bytes(64 * kib)}}) {
    const auto response = nameless.get_response(request);
    check_problem(response, 502, "tls_alert_received");
    CHECK(response.body == Containing{"certificate required"});
  }
  CHECK(origin.get_fetch_count() == 1);
}

TEST_CASE("one TLS connection to the origin is reused, and handed from thread to thread") {
  TlsDeployment deployment{respond_with({}), "defaults: {cache: false}",
                           "max_connections: 1, idle_timeout: 1m"};
  deployment.origin.hold();
  Herd herd{deployment.front.address(), 30, get("/")};
  deployment.origin.await_fetches(1);
  deployment.origin.release();
  for (const auto& response : herd.read_responses()) CHECK(response.status == 200);
  for (int i = 0; i < 10; ++i) CHECK(deployment.connect().get_response(get("/")).status == 200);
  CHECK(deployment.origin.get_fetch_count() == 40);
  CHECK(deployment.back.get_handshake_count() == 1);
}

TEST_CASE("an idle connection to the origin ends with close_notify") {
  const TlsDeployment deployment{respond_with({}), "", "idle_timeout: 20ms"};
  CHECK(deployment.connect().get_response(get("/")).status == 200);
  CHECK(wait_until([&] { return deployment.back.get_close_notify_count() == 1; }));
}

TEST_CASE("a body without framing is stored only if close_notify ends it") {
  Authority authority;
  for (const bool sends_close_notify : {true, false}) {
    const Origin origin{[](Fetch& fetch) {
      fetch.begin(200, make_cacheable_headers());
      fetch.socket.send("body");
      fetch.close();
    }};
    const TlsBridge bridge{origin.address(),
                           {.certificate = authority.issue(), .sends_close_notify = sends_close_notify}};
    const Proxy proxy{https_origin(bridge, "ca: " + authority.ca())};
    for (int i = 0; i < 2; ++i) CHECK((proxy.fill(get("/")).summary() == "200 body") == sends_close_notify);
    CHECK(origin.get_fetch_count() == (sends_close_notify ? 1 : 2));
  }
}

TEST_CASE("a WebSocket's last data arrive though the origin sends no close_notify") {
  const Headers upgrade{"Connection: Upgrade", "Upgrade: websocket"};
  const Origin origin{[&](Fetch& fetch) {
    fetch.begin(101, upgrade);
    fetch.socket.send("last words");
    fetch.close();
  }};
  Authority authority;
  const TlsBridge bridge{origin.address(), {.certificate = authority.issue(), .sends_close_notify = false}};
  const Proxy proxy{https_origin(bridge, "ca: " + authority.ca())};
  auto client = proxy.send(get("/", upgrade));
  CHECK(client.read().status == 101);
  CHECK(client.socket().read_to_end() == "last words");
  CHECK_FALSE(client.socket().was_reset());
}

TEST_CASE("a fleet shares a fetch through Redis over TLS, and names a bad certificate") {
  Authority authority;
  const auto files = authority.issue();
  const auto port = Socket::bind("127.0.0.1:0");
  port.duplicate();
  const Redis redis{{.arguments = {"--tls-port", get_port(port.address()), "--tls-cert-file", files.cert,
                                   "--tls-key-file", files.key, "--tls-ca-cert-file", authority.ca()}}};
  const auto with = [&](const std::string& tls) {
    return RedisSettings{.url = "rediss://" + port.address(), .more = "tls: {" + tls + "}"};
  };
  const auto body = make_pattern_bytes(4 * mib);
  Origin origin{switch_handler_after(
      1, [&](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), body}); },
      respond_with(make_cacheable_headers()))};
  const auto own = "ca: " + authority.ca();
  const Fleet fleet{origin, with(own + ", " + authority.issue("DNS:proxy.test").yaml()), 2};
  for (const std::size_t replica : {0U, 1U}) CHECK((fleet.fill(replica, get("/large")).body == body));
  CHECK(origin.get_fetch_count() == 1);
  check_one_fetch(fleet, origin, "/herd");

  const RedisArguments connect{"check", "--connect"};
  CHECK(tls_refusal(origin.yaml() + with("").yaml(), connect) ==
        Containing{"its certificate is not trusted"});
  CHECK(tls_refusal(origin.yaml() + with(own).yaml(), connect) == Containing{"certificate required"});
}

}  // namespace herdgate::test
