#include "base/address.hpp"

#include <doctest/doctest.h>

namespace herdgate {

TEST_CASE("an address prints as it is written") {
  CHECK(Address{"api", 80}.to_string() == "api:80");
  CHECK(Address{"", 80}.to_string() == ":80");
  CHECK(Address{"::1", 80}.to_string() == "[::1]:80");
  CHECK(Address{.path = "/run/a.sock"}.to_string() == "unix:/run/a.sock");
}

TEST_CASE("an IPv4 address equals its mapped form") {
  REQUIRE(parse_ip("10.1.2.3"));
  CHECK(parse_ip("10.1.2.3") == parse_ip("::ffff:10.1.2.3"));
  CHECK_FALSE(parse_ip("10.1.2"));
  CHECK_FALSE(parse_ip(std::string_view{"10.1.2.3\0x", 10}));
}

TEST_CASE("a network contains exactly its addresses") {
  const auto contains_address = [](const char* network, const char* address) {
    return Cidr::parse(network).value().contains(parse_ip(address).value());
  };
  CHECK(contains_address("172.16.0.0/12", "172.31.255.255"));
  CHECK_FALSE(contains_address("172.16.0.0/12", "172.32.0.0"));
  CHECK(contains_address("10.0.0.1", "10.0.0.1"));
  CHECK_FALSE(contains_address("10.0.0.1", "10.0.0.0"));
  CHECK(contains_address("0.0.0.0/0", "192.0.2.1"));
  CHECK_FALSE(contains_address("0.0.0.0/0", "::1"));
  CHECK(contains_address("fc00::/7", "fd12::1"));
  CHECK_FALSE(contains_address("fc00::/7", "fe80::1"));
}

TEST_CASE("networks print without their host bits, and malformed ones are rejected") {
  CHECK(Cidr::parse("10.1.2.3/8").value().to_string() == "10.0.0.0/8");
  CHECK(Cidr::parse("FD00::1/8").value().to_string() == "fd00::/8");
  CHECK(Cidr::parse("::1").value().to_string() == "::1/128");
  for (const std::string text :
       {"", "/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "::/129", "localhost"}) {
    CAPTURE(text);
    CHECK_FALSE(Cidr::parse(text));
  }
}

}  // namespace herdgate
