// URLs in response headers that name the origin's own address.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

std::string substitute_origin(std::string text, const std::string& authority) {
  if (const auto index = text.find("ORIGIN"); index != std::string::npos) text.replace(index, 6, authority);
  return text;
}

// Responds with the header line in the request's X-Respond, in which ORIGIN stands for the request's Host.
void respond_with_requested_header(Fetch& fetch) {
  const Headers& headers = fetch.request.headers;
  fetch.respond({301, make_cacheable_headers().with(substitute_origin(headers["X-Respond"], headers["Host"])),
                 "moved"});
}

}  // namespace

TEST_CASE("without preserve_host the origin's own URLs become path-only references") {
  struct Row {
    std::string name;
    std::string value;
    std::string expected;  // Empty: unchanged.
    Headers request_headers;
  };
  const Headers prefixed{"X-Forwarded-Prefix: /api/"};
  const std::vector<Row> rows{
      {"Location", "http://ORIGIN/items/?a=//b#c", "/items/?a=//b#c"},
      {"Location", "HTTP://ORIGIN", "/"},
      {"Location", "http://ORIGIN?page=2", "/?page=2"},
      {"Location", "//ORIGIN/items/", "/items/"},
      {"Location", "http://ORIGIN//other.test/", "/.//other.test/"},
      {"Location", "http://ORIGIN/\\other.test/", "/./\\other.test/"},
      {"Location", "https://ORIGIN/items/", "/items/", {"X-Forwarded-Proto: https"}},
      {"Location", "https://ORIGIN/items/", ""},
      {"Location", "http://ORIGIN0/items/", ""},
      {"Location", "http://ORIGIN@other.test/", ""},
      {"Location", "http://other.test/?next=http://ORIGIN/", ""},
      {"Location", "/items/", "", prefixed},
      {"Location", "http://ORIGIN/items/", "/api/items/", prefixed},
      {"Location", "http://ORIGIN/api/items/", "/api/items/", prefixed},
      {"Location", "http://ORIGIN/apiary", "/api/apiary", prefixed},
      {"Location", "http://ORIGIN/a", "/.//other.test/a", {"X-Forwarded-Prefix: //other.test"}},
      {"Content-Location", "http://ORIGIN/items/1", "/items/1"},
      {"Refresh", "5; url=http://ORIGIN/done?a=b", "5; url=/done?a=b"},
      {"Refresh", "0;URL = 'http://ORIGIN'", "0;URL = '/'"},
      {"Refresh", "0, http://ORIGIN/done?a=b", "0, /done?a=b"},
      {"Refresh", "5; url=", ""},
      {"Refresh", "5", ""},
  };
  const Origin origin{respond_with_requested_header};
  const Proxy proxy{origin.yaml("preserve_host: false") + "trusted_proxies: [127.0.0.1]"};
  int row_count = 0;
  for (const Row& row : rows) {
    INFO(row.name, ": ", row.value);
    const auto expected =
        row.expected.empty() ? substitute_origin(row.value, origin.address()) : row.expected;
    const auto target = "/" + std::to_string(++row_count);
    const auto headers = row.request_headers.with("X-Respond: " + row.name + ": " + row.value);
    CHECK(proxy.fill(get(target, headers.with("Host: a.test"))).headers[row.name] == expected);
    CHECK(proxy.get_response(get(target, headers.with("Host: b.test"))).headers[row.name] == expected);
    CHECK(proxy.get_response({"OPTIONS", target, headers}).headers[row.name] == expected);
    CHECK(origin.get_fetch_count() == 2 * row_count);
  }
}

TEST_CASE("with preserve_host a Location is not rewritten") {
  const Origin origin{respond_with_requested_header};
  const Proxy proxy{origin};
  const auto response =
      proxy.get_response(get("/", {"Host: " + origin.address(), "X-Respond: Location: http://ORIGIN/a"}));
  CHECK(response.headers["Location"] == origin.url() + "/a");
}

TEST_CASE("a write purges the URL of a Location that is rewritten") {
  const Origin origin{[](Fetch& fetch) {
    (fetch.request.method == "GET" ? respond_with(make_cacheable_headers())
                                   : respond_with_requested_header)(fetch);
  }};
  const Proxy proxy{origin.yaml("preserve_host: false") + "trusted_proxies: [127.0.0.1]"};
  CHECK(proxy.fill(get("/items/1")).summary() == "200 response 1");
  const auto response = proxy.get_response(
      {"POST", "/new", {"X-Forwarded-Prefix: /api", "X-Respond: Location: http://ORIGIN/items/1"}});
  CHECK(response.headers["Location"] == "/api/items/1");
  CHECK(proxy.get_response(get("/items/1")).summary() == "200 response 3");
}

}  // namespace herdgate::test
