#include "loading.hpp"

namespace herdgate::config::testing {

TEST_CASE("a listener's tls needs a certificate and a key, and admin has none") {
  CHECK(accepted(with_origin + "listen: {address: ':443', tls: {cert: c, key: k}}").listen.at(0).tls ==
        TlsSettings{.cert = "c", .key = "k"});
  const auto listening = with_origin + "listen:\n  address: ':443'\n  tls: ";
  for (const auto* tls : {"{}", "{cert: c}", "{key: k}"})
    check_refused(listening + tls, "needs both cert and key");
  check_refused(with_origin + "admin: {listen: {address: ':1', tls: {cert: c, key: k}}}", "admin.listen.tls");
}

TEST_CASE("only an https origin has tls") {
  const auto origin = accepted("origin: HTTPS://api").defaults.origin;
  CHECK(origin.address == Address{"api", 443});
  CHECK(origin.tls == TlsSettings{});
  check_refused("origin: {url: 'http://api', tls: {ca: c}}", "origin.tls: would do nothing");
  check_refused("origin: {url: 'https://api', tls: {cert: c}}", "needs both cert and key");
  check_refused("origin: {url: 'https://api', tls: {server_name: 'api:443'}}", "is not a host name");
}

TEST_CASE("another origin inherits the authorities, and no name or certificate") {
  const auto routes = accepted(R"(
origin: {url: "https://api", tls: {ca: a, cert: c, key: k, server_name: n}}
routes:
  - {path: /slow, origin: {response_timeout: 2m}}
  - {path: /plain, origin: "http://api:443"}
  - {path: /other, origin: "https://other"}
  - {path: /public, origin: {url: "https://other", tls: {ca: system}}}
)")
                          .routes;
  CHECK(routes.at(0).origin.tls == TlsSettings{"a", "c", "k", "n"});
  CHECK_FALSE(routes.at(1).origin.tls);
  CHECK(routes.at(2).origin.tls == TlsSettings{.ca = "a"});
  CHECK(routes.at(3).origin.tls == TlsSettings{});
}

}  // namespace herdgate::config::testing
