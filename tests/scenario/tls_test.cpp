// TLS from clients, and the files that TLS needs.
#include <filesystem>

#include "scenario/tls_deployment.hpp"

namespace herdgate::test {

TEST_CASE("a herd over TLS shares one fetch over TLS") {
  TlsDeployment deployment;
  deployment.origin.hold();
  Herd herd{deployment.front.address(), 40, get("/")};
  deployment.proxy.await_waiters(39);
  deployment.origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 1", 40}});
  CHECK(deployment.origin.get_fetch_count() == 1);
}

TEST_CASE("large bodies cross TLS both ways, past a reader that stalls") {
  const auto body = make_pattern_bytes(24 * mib);
  for (const Headers& framing : {Headers{}, Headers{"Transfer-Encoding: chunked"}}) {
    const TlsDeployment deployment{[&](Fetch& fetch) { fetch.respond({200, framing, fetch.request.body}); }};
    auto stalled = deployment.connect();
    stalled.send({"POST", "/", framing, body});
    const auto head = stalled.read_head();
    // The first response fills every buffer on its path while a second one completes.
    CHECK((deployment.connect().get_response({"POST", "/", framing, body}).body == body));
    CHECK((stalled.finish(head).body == body));
  }
}

TEST_CASE("pipelined requests over TLS are served in order") {
  const auto padding = make_pattern_bytes(100 * kib);
  const TlsDeployment deployment{
      [&](Fetch& fetch) { fetch.respond({200, make_cacheable_headers(), fetch.request.target + padding}); }};
  const auto target = [](int index) { return "/" + std::to_string(index % 3); };
  std::string requests;
  for (int i = 0; i < 200; ++i) requests += get(target(i), {"User-Agent: " + std::string(400, 'a')}).text();
  auto client = deployment.connect();
  client.socket().send(requests);
  for (int i = 0; i < 200; ++i) REQUIRE((client.read().body == target(i) + padding));
  CHECK(deployment.origin.get_fetch_count() == 3);
}

TEST_CASE("a WebSocket is tunnelled over TLS") {
  const Headers upgrade{"Connection: Upgrade", "Upgrade: websocket"};
  const TlsDeployment deployment{[&](Fetch& fetch) {
    fetch.begin(101, upgrade);
    while (const auto line = fetch.socket.read_line()) fetch.socket.send("echo " + *line + "\r\n");
    fetch.socket.send("bye");
  }};
  auto client = deployment.connect();
  client.send(get("/", upgrade));
  CHECK(client.read().status == 101);
  client.socket().send("ping\r\n");
  CHECK(client.socket().read_line().value() == "echo ping");
  client.socket().shutdown_write();
  CHECK(client.socket().read_to_end() == "bye");
}

TEST_CASE("the https scheme is forwarded to the origin, and has separate entries") {
  const TlsDeployment deployment{echo_header("X-Forwarded-Proto", make_cacheable_headers())};
  for (int round = 0; round < 2; ++round) {
    CHECK(deployment.connect().get_response(get("/", {"X-Forwarded-Proto: http"})).summary() ==
          "200 [https]");
    CHECK(Client{deployment.proxy.address(1)}.get_response(get("/")).summary() == "200 [http]");
    deployment.proxy.await_metric("herdgate_flights", 0);
  }
  CHECK(deployment.origin.get_fetch_count() == 2);
}

TEST_CASE("a client is sent close_notify after a complete body only") {
  const TlsDeployment deployment{[](Fetch& fetch) {
    fetch.begin(200, {"Transfer-Encoding: chunked"});
    fetch.socket.send(encode_chunk("part") + (fetch.request.target == "/whole" ? encode_chunk("") : ""));
    fetch.close();
  }};
  deployment.connect().get_response({.target = "/cut", .version = "HTTP/1.0"});
  CHECK(deployment.front.get_close_notify_count() == 0);
  CHECK(deployment.connect().get_response({.target = "/whole", .version = "HTTP/1.0"}).summary() ==
        "200 part");
  CHECK(deployment.front.get_close_notify_count() == 1);
}

TEST_CASE("plain HTTP, idle connections and incomplete handshakes on a TLS port are closed") {
  const TlsDeployment deployment{respond_with(make_cacheable_headers()), "limits: {head_timeout: 2s}"};
  for (const auto& bytes : RedisArguments{get("/").text(), "", "\x16\x03\x01"}) {
    auto socket = Socket::connect(deployment.proxy.address());
    socket.send(bytes);
    CHECK(socket.read_to_end() != Containing{"HTTP"});
  }
  deployment.proxy.await_metric("herdgate_connections", 0);
  CHECK(deployment.origin.get_fetch_count() == 0);
}

TEST_CASE("SIGHUP reads the certificate again, and a bad one changes nothing") {
  Authority old_authority;
  Authority new_authority;
  const auto files = old_authority.issue();
  const auto renewed = new_authority.issue();
  const Origin origin;
  const auto yaml = origin.yaml() + tls_listeners(files);
  Proxy proxy{yaml};
  const TlsBridge trusting_old{proxy.address(), {.ca = old_authority.ca()}};
  const TlsBridge trusting_new{proxy.address(), {.ca = new_authority.ca()}};
  const auto status = [](const TlsBridge& bridge) {
    return Client{bridge.address()}.get_response(get("/")).status;
  };
  Client open{trusting_old.address()};
  CHECK(open.get_response(get("/")).status == 200);

  std::filesystem::rename(renewed.cert, files.cert);
  proxy.reload(yaml);
  CHECK(proxy.log() == Containing{"is not that of the certificate " + files.cert});
  CHECK(status(trusting_old) == 200);
  CHECK(status(trusting_new) == 0);

  std::filesystem::rename(renewed.key, files.key);
  proxy.reload(yaml);
  CHECK(status(trusting_old) == 0);
  CHECK(status(trusting_new) == 200);
  CHECK(open.get_response(get("/")).status == 200);
}

TEST_CASE("check names a certificate of herdgate's own that has expired") {
  Authority authority;
  const auto old = authority.issue("IP:127.0.0.1", -1);
  for (const auto& yaml : {"origin: http://127.0.0.1:1\n" + tls_listeners(old),
                           "origin: {url: 'https://127.0.0.1:1', tls: {" + old.yaml() + "}}"}) {
    CHECK(tls_refusal(yaml, {"check"}) == Containing{old.cert + " has expired"});
  }
}

TEST_CASE("start-up and check name a TLS file that cannot be used, and why") {
  Authority authority;
  const auto good = authority.issue();
  const auto other = authority.issue();
  const TempDir files;
  const auto text = files.write("text", "not PEM");
  const auto missing = files.path("missing");
  const Origin origin;
  const auto listening = [&](const Certificate& certificate) {
    return origin.yaml() + tls_listeners(certificate);
  };
  const std::string plain = "\nlisten: 127.0.0.1:0\n";
  const std::vector<RedisArguments> rows{
      {listening({missing, good.key}), missing + ": No such file"},
      {listening({text, good.key}), text + ": expected a usable PEM certificate"},
      {listening({good.cert, text}), text + ": expected a PEM private key"},
      {listening({good.cert, other.key}), other.key + " is not that of the certificate " + good.cert},
      {"origin: {url: 'https://" + origin.address() + "', tls: {ca: " + text + "}}" + plain,
       text + ": expected PEM certificates"},
      {origin.yaml() +
           RedisSettings{.url = "rediss://" + origin.address(), .more = "tls: {ca: " + missing + "}"}.yaml() +
           plain,
       missing + ": No such file"},
  };
  for (const auto& row : rows) {
    for (const auto* command : {"check", "--config"}) {
      CHECK(tls_refusal(row[0], {command}) == Containing{row[1]});
    }
  }
}

}  // namespace herdgate::test
