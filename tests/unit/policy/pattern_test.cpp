#include "policy/pattern.hpp"

#include <doctest/doctest.h>

#include <stdexcept>

namespace herdgate::policy {

TEST_CASE("a path pattern is split into decoded segments") {
  const auto format_segments = [](std::string_view text) {
    const PathPattern pattern{text};
    std::string out;
    for (const auto& segment : pattern.segments())
      out += (segment.is_parameter ? "$" : "") + segment.text + "|";
    return out + (pattern.has_wildcard() ? "..." : "");
  };
  CHECK(format_segments("") == "...");
  CHECK(format_segments("/*") == "...");
  CHECK(format_segments("/") == "|");
  CHECK(format_segments("/a/") == "a||");
  CHECK(format_segments("/a%20b/c+d/%2A") == "a b|c+d|*|");
  CHECK(format_segments("/accounts/{id}/*") == "accounts|$id|...");
}

TEST_CASE("a path pattern that is malformed or misleading is rejected") {
  for (const std::string text :
       {"a", "*", "/a*", "/*/a", "/**", "/a?b=1", "/a#b", "/a//b", "/a/../b", "/a%2Fb", "/100%", "/{}",
        "/{id", "/{id}.json", "/{id}/{id}", "/users/:id", "/users/<id>"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(PathPattern{text}, std::invalid_argument);
  }
}

TEST_CASE("one path pattern covers another only if it matches all of its paths") {
  const auto covers = [](const char* a, const char* b) { return PathPattern{a}.covers(PathPattern{b}); };
  CHECK(covers("", "/a/*"));
  CHECK(covers("/a/*", "/a"));
  CHECK(covers("/a/*", "/a/{id}/*"));
  CHECK(covers("/a/{x}", "/a/{y}"));
  CHECK(covers("/a/{x}", "/a/b"));
  CHECK_FALSE(covers("/a", "/a/*"));
  CHECK_FALSE(covers("/a", "/a/"));
  CHECK_FALSE(covers("/a/{x}", "/a/"));
  CHECK_FALSE(covers("/a/x", "/a/{x}"));
  CHECK_FALSE(covers("/a/{x}/*", "/a/*"));
}

TEST_CASE("host patterns match by name, wildcard and port") {
  const auto matches = [](const char* pattern, const char* host) {
    return HostPattern{pattern}.matches(host);
  };
  CHECK(matches("", "anything:1"));
  CHECK(matches("API.example.com", "api.example.com.:8080"));
  CHECK(matches("api.example.com:8443", "api.example.com:8443"));
  CHECK(matches("api.example.com:443", "api.example.com"));
  CHECK(matches("*.example.com", "a.b.example.com"));
  CHECK(matches("[::1]", "[::1]:8080"));
  CHECK_FALSE(matches("api.example.com:8443", "api.example.com"));
  CHECK_FALSE(matches("*.example.com", "example.com"));
  CHECK_FALSE(matches("*.example.com", "badexample.com"));
  for (const std::string text :
       {"*", "*.", "a.*.com", "http://a", "a/b", "a:", "a:0", "a:65536", "::1", "[x]", "a..b", ":80"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(HostPattern{text}, std::invalid_argument);
  }
}

TEST_CASE("one host pattern covers another only if it matches all of its hosts") {
  const auto covers = [](const char* a, const char* b) { return HostPattern{a}.covers(HostPattern{b}); };
  CHECK(covers("", "a.com"));
  CHECK(covers("a.com", "A.com:81"));
  CHECK(covers("*.a.com", "*.b.a.com"));
  CHECK_FALSE(covers("a.com", ""));
  CHECK_FALSE(covers("a.com:81", "a.com"));
  CHECK_FALSE(covers("*.a.com", "a.com"));
  CHECK_FALSE(covers("a.com", "*.a.com"));
}

}  // namespace herdgate::policy
