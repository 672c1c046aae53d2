// What is stored, for how long, and how each client is served from it.
#include <array>
#include <ctime>

#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

std::string date_in(std::time_t seconds) {
  const auto time = std::time(nullptr) + seconds;
  std::tm parts{};
  std::array<char, 40> text{};
  std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&time, &parts));
  return text.data();
}

// The seconds of freshness that a hit reports, or -1 for anything but a hit.
int get_remaining_seconds(const Response& response) {
  const std::string prefix = "herdgate; hit; ttl=";
  const auto status = response.cache_status();
  return status.starts_with(prefix) ? std::stoi(status.substr(prefix.size())) : -1;
}

}  // namespace

TEST_CASE("freshness comes from s-maxage, max-age, Expires, Age and Date before the route's ttl") {
  struct Case {
    Headers response;
    int left;  // -1: not fresh.
    int age = 0;
  };
  const std::vector<Case> rows{
      {{}, 900},
      {{"Cache-Control: max-age=100"}, 100},
      {{"Cache-Control: max-age=100, s-maxage=200"}, 200},
      {{"Cache-Control: max-age=100", "Expires: " + date_in(500)}, 100},
      {{"Date: " + date_in(0), "Expires: " + date_in(500)}, 500},
      {{"Expires: " + date_in(500)}, 500},
      {{"Cache-Control: max-age=300", "Age: 100"}, 200, 100},
      {{"Cache-Control: max-age=300", "Date: " + date_in(-100)}, 300},
      {{"Cache-Control: max-age=300", "Date: " + date_in(-100), "Age: 10"}, 200, 100},
      {{"Date: " + date_in(-100), "Expires: " + date_in(200)}, 200, 100},
      {{"Cache-Control: max-age=100, s-maxage=0"}, -1},
      {{"Cache-Control: max-age=100", "Age: 101"}, -1},
      {{"Expires: " + date_in(-100)}, -1},
      {{"Expires: 0"}, -1},
  };
  const Origin origin{[&](Fetch& fetch) {
    respond_with(rows.at(std::stoul(fetch.request.target.substr(1))).response)(fetch);
  }};
  const Proxy proxy{origin, "defaults: {ttl: 15m}"};
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto& row = rows[index];
    INFO(row.response.text());
    const auto request = get("/" + std::to_string(index));
    const auto first = proxy.fill(request);
    const auto second = proxy.get_response(request);
    CHECK((second.body == first.body) == (row.left > 0));
    if (row.left < 0) continue;
    CHECK(get_remaining_seconds(second) <= row.left);
    CHECK(get_remaining_seconds(second) >= row.left - wait_timeout.count());
    REQUIRE(second.headers.values("Age").size() == 1);
    CHECK(std::stoi(second.headers["Age"]) >= row.age);
    CHECK(std::stoi(second.headers["Age"]) <= row.age + wait_timeout.count());
  }
}

TEST_CASE("an entry ages, and ends with its route's ttl") {
  const Origin origin{respond_with({})};
  const Proxy proxy{origin, "routes: [{path: /short, ttl: 1s}, {path: /long, ttl: 1m}]"};
  proxy.fill(get("/short"));
  proxy.fill(get("/long"));
  sleep_past_ttl(1s);
  CHECK(proxy.get_response(get("/short")).summary() == "200 response 3");
  const auto aged = proxy.get_response(get("/long"));
  CHECK(aged.summary() == "200 response 2");
  CHECK(std::stoi(aged.headers["Age"]) >= 1);
}

TEST_CASE("a ttl covers 200, 203 and 204, and not_found_ttl covers 404 and 410") {
  const Origin origin{
      [](Fetch& fetch) { respond_with({}, std::stoi(fetch.request.target.substr(3)))(fetch); }};
  const Proxy proxy{origin, "routes: [{path: /a/*, ttl: 1m}, {path: /b/*, ttl: 1m, not_found_ttl: 1m}]"};
  const auto is_cached = [&](const std::string& target) {
    proxy.fill(get(target));
    return get_remaining_seconds(proxy.get_response(get(target))) >= 0;
  };
  for (const std::string target : {"/a/200", "/a/203", "/a/204", "/b/404", "/b/410"})
    CHECK_MESSAGE(is_cached(target), target);
  for (const std::string target : {"/a/404", "/a/410", "/b/201", "/b/302", "/b/401", "/b/500"})
    CHECK_MESSAGE(!is_cached(target), target);
}

TEST_CASE("a 206 from the origin is never stored") {
  const Origin origin{respond_with(make_cacheable_headers().with("Content-Range: 0-19/100"), 206)};
  const Proxy proxy{origin};
  CHECK(proxy.fill(get("/", {"Range: 0-19"})).summary() == "206 response 1");
  CHECK(proxy.fill(get("/", {"Range: 0-19"})).summary() == "206 response 2");
  CHECK(origin.get_request(1).headers["Range"] == "0-19");
}

TEST_CASE("a client cannot force a fetch") {
  const Origin origin;
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  for (const std::string header :
       {"Cache-Control: no-cache", "Cache-Control: max-age=0", "Pragma: no-cache"}) {
    CHECK(proxy.get_response(get("/", {header})).summary() == "200 response 1");
  }
}

TEST_CASE("a stale entry is revalidated once, and plain requests get its body, never the 304") {
  struct Case {
    std::string validator;
    std::string condition;
    std::string value;
  };
  for (const auto& row : std::vector<Case>{{"ETag", "If-None-Match", "\"v1\""},
                                           {"Last-Modified", "If-Modified-Since", date_in(-5000)}}) {
    CAPTURE(row.validator);
    const Headers validator{row.validator + ": " + row.value};
    Origin origin{switch_handler_after(
        1, respond_with(validator.with("Cache-Control: max-age=1").with("X-Rev: old")),
        respond_with(validator.with("Cache-Control: max-age=60").with("X-Rev: new"), 304))};
    const Proxy proxy{origin};
    proxy.fill(get("/"));
    sleep_past_ttl(1s);
    auto leader = start_leader(proxy, origin, get("/"));
    auto waiters = start_waiters(proxy, 10, get("/"));
    origin.release();

    const auto response = leader.read();
    CHECK(response.summary() == "200 response 1");
    CHECK(response.cache_status() == "herdgate; fwd=stale; fwd-status=304; stored");
    CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 1", 10}});
    CHECK(origin.get_request(2).headers[row.condition] == row.value);
    CHECK(proxy.get_response(get("/")).headers["X-Rev"] == "new");
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("a stale entry is not served when the origin fails, and stays for the next revalidation") {
  const Headers headers{"Cache-Control: max-age=1", "ETag: \"a\""};
  const Origin origin{switch_handler_after(
      1, respond_with(headers), switch_handler_after(2, respond_with({}, 503), respond_with(headers, 304)))};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  sleep_past_ttl(1s);
  CHECK(proxy.fill(get("/")).status == 503);
  CHECK(proxy.get_response(get("/")).summary() == "200 response 1");
  CHECK(origin.get_request(3).headers["If-None-Match"] == "\"a\"");
}

TEST_CASE("under no-cache and max-age=0 each request revalidates for itself") {
  for (const std::string header : {"Cache-Control: no-cache", "Cache-Control: public, max-age=0"}) {
    CAPTURE(header);
    const Headers headers{header, "ETag: \"a\""};
    Origin origin{switch_handler_after(1, respond_with(headers), respond_with(headers, 304))};
    const Proxy proxy{origin};
    proxy.fill(get("/"));
    CHECK(proxy.start_requests(5, get("/")).read_summaries() == ResponseCounts{{"200 response 1", 5}});
    CHECK(origin.get_fetch_count() == 6);
  }
}

TEST_CASE("a cookie set by a 304 reaches only the client that revalidated") {
  const Handler sets_cookie = [](Fetch& fetch) {
    const auto headers =
        make_cacheable_headers().with("ETag: \"a\"").with("Set-Cookie: id=" + std::to_string(fetch.number));
    respond_with(headers, fetch.request.headers.has("If-None-Match") ? 304 : 200)(fetch);
  };
  Origin origin{
      switch_handler_after(1, respond_with({"Cache-Control: max-age=1", "ETag: \"a\""}), sets_cookie)};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  sleep_past_ttl(1s);
  auto herd = start_herd(proxy, origin, 5, get("/"));
  origin.release();
  auto responses = herd.read_responses();
  responses.push_back(proxy.get_response(get("/")));
  ResponseCounts cookies;
  for (const auto& response : responses) {
    CHECK(response.status == 200);
    ++cookies[response.headers["Set-Cookie"]];
  }
  CHECK(cookies.size() == 6);
}

TEST_CASE("conditionals, HEAD and single ranges are served from the entry") {
  const auto modified = date_in(-5000);
  const Origin origin{[&](Fetch& fetch) {
    fetch.respond(
        {200, make_cacheable_headers().with("ETag: \"a\"").with("Last-Modified: " + modified), "0123456789"});
  }};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  struct Case {
    Headers request;
    std::string summary;
    std::string content_range;
  };
  auto client = proxy.connect();
  CHECK(client.get_response({.method = "HEAD"}).headers["Content-Length"] == "10");
  for (const auto& row : std::vector<Case>{
           {{"If-None-Match: \"a\""}, "304"},
           {{"If-None-Match: \"b\", W/\"a\""}, "304"},
           {{"If-None-Match: *"}, "304"},
           {{"If-None-Match: \"b\"", "If-Modified-Since: " + modified}, "200 0123456789"},
           {{"If-Modified-Since: " + modified}, "304"},
           {{"If-Modified-Since: " + date_in(-9000)}, "200 0123456789"},
           {{"Range: bytes=2-4"}, "206 234", "bytes 2-4/10"},
           {{"Range: bytes=7-"}, "206 789", "bytes 7-9/10"},
           {{"Range: bytes=-2"}, "206 89", "bytes 8-9/10"},
           {{"Range: bytes=8-99"}, "206 89", "bytes 8-9/10"},
           {{"Range: bytes=0-1,4-5"}, "200 0123456789"},
           {{"Range: bytes=2-4", "If-Range: \"a\""}, "206 234", "bytes 2-4/10"},
           {{"Range: bytes=2-4", "If-Range: \"b\""}, "200 0123456789"},
       }) {
    INFO(row.request.text());
    const auto response = client.get_response(get("/", row.request));
    CHECK(response.summary() == row.summary);
    CHECK(response.headers["Content-Range"] == row.content_range);
    CHECK(response.headers["ETag"] == "\"a\"");
  }
  const auto past_the_end = client.get_response(get("/", {"Range: bytes=10-"}));
  CHECK(past_the_end.status == 416);
  CHECK(past_the_end.headers["Content-Range"] == "bytes */10");
  CHECK(origin.get_fetch_count() == 1);
}

}  // namespace herdgate::test
