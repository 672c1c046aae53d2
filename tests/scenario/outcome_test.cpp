// What waiters do when the flight's response cannot be shared with them.
#include "support/scenario.hpp"

namespace herdgate::test {
namespace {

// Private for requests with a cookie, and cacheable for the others.
void private_for_users(Fetch& fetch) {
  respond_with(fetch.request.headers.has("Cookie") ? Headers{"Cache-Control: private"}
                                                   : make_cacheable_headers())(fetch);
}

}  // namespace

TEST_CASE("waiters regroup by variant and lead in parallel") {
  Origin origin{echo_header("Accept-Language", make_cacheable_headers().with("Vary: Accept-Language"))};
  const Proxy proxy{origin};
  const std::vector<std::string> languages{"de", "en", "fr"};
  origin.hold();
  Herd herd;
  for (int i = 0; i < 30; ++i) {
    herd.add(proxy.address(), 1,
             get("/", {"Accept-Language: " + languages[i % 3], "X-Request-Id: " + std::to_string(i)}));
  }
  proxy.await_waiters(29);
  origin.release(1);
  origin.await_fetches(3);
  proxy.await_waiters(18);
  origin.release();

  const auto responses = herd.read_responses();
  for (int i = 0; i < 30; ++i) CHECK(responses[i].body == "[" + languages[i % 3] + "]");
  CHECK(origin.get_fetch_count() == 3);
}

TEST_CASE("after an unshareable response each waiter fetches its own, in parallel") {
  for (const std::string header : {"Cache-Control: no-store", "Cache-Control: private", "X-No: lifetime",
                                   "Cache-Control: no-cache", "Cache-Control: max-age=0"}) {
    CAPTURE(header);
    Origin origin{respond_with({header})};
    const Proxy proxy{origin};
    auto herd = start_herd(proxy, origin, 10, get("/"));
    origin.release(1);
    origin.await_fetches(10);
    origin.release();
    CHECK(herd.read_summaries().size() == 10);
    CHECK(origin.get_fetch_count() == 10);
  }
}

TEST_CASE("a cookie reaches only the client that it was set for, now and later") {
  Origin origin{[](Fetch& fetch) {
    respond_with({"Cache-Control: public, max-age=60", "Set-Cookie: id=" + std::to_string(fetch.number)})(
        fetch);
  }};
  const Proxy proxy{origin};
  auto herd = start_herd(proxy, origin, 20, get("/"));
  origin.release();
  ResponseCounts cookies;
  for (const auto& response : herd.read_responses()) ++cookies[response.headers["Set-Cookie"]];
  CHECK(cookies.size() == 20);
  for (const auto& response : proxy.start_requests(20, get("/")).read_responses())
    ++cookies[response.headers["Set-Cookie"]];
  CHECK(cookies.size() == 40);
}

TEST_CASE(
    "a private response costs one burst two origin round trips and the next burst one, though a client is "
    "slow") {
  const Handler huge = [](Fetch& fetch) {
    fetch.respond({200, {"Cache-Control: private"}, make_pattern_bytes(16 * mib)});
  };
  Origin origin{switch_handler_after(1, huge, respond_with({"Cache-Control: private"}))};
  const Proxy proxy{origin};
  const auto never_reads = start_leader(proxy, origin, get("/"));
  auto first = start_waiters(proxy, 29, get("/"));
  origin.release(1);
  origin.await_fetches(30);
  origin.release();
  CHECK(first.read_summaries().size() == 29);

  origin.hold();
  auto second = proxy.start_requests(30, get("/"));
  origin.await_fetches(60);
  origin.release();
  CHECK(second.read_summaries().size() == 30);
}

TEST_CASE("behind one user's private response the other waiters regroup by credentials") {
  Origin origin{private_for_users};
  const Proxy proxy{origin};
  const auto ann = get("/", {"Cookie: id=ann"});
  const auto leader = start_leader(proxy, origin, ann);
  auto same_user = start_waiters(proxy, 5, ann);
  auto anonymous = start_waiters(proxy, 10, get("/"));
  origin.release(1);
  origin.await_fetches(1 + 5 + 1);
  proxy.await_waiters(9);
  origin.release();

  CHECK(same_user.read_summaries().size() == 5);
  CHECK(anonymous.read_summaries().size() == 1);
  CHECK(origin.get_fetch_count() == 7);
}

TEST_CASE("one user's private response does not disable coalescing for later clients") {
  Origin origin{private_for_users};
  const Proxy proxy{origin};
  proxy.fill(get("/", {"Cookie: id=ann"}));
  auto herd = start_herd(proxy, origin, 10, get("/"));
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 2", 10}});
}

TEST_CASE("a shareable response re-enables coalescing") {
  Origin origin{switch_handler_after(1, respond_with({"Cache-Control: private"}),
                                     respond_with({"Cache-Control: max-age=1"}))};
  const Proxy proxy{origin};
  proxy.fill(get("/"));
  proxy.fill(get("/"));
  sleep_past_ttl(1s);
  auto herd = start_herd(proxy, origin, 10, get("/"));
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 3", 10}});
}

TEST_CASE("when the leader's fetch fails or gets a 4xx, one retry serves every waiter") {
  struct Case {
    std::string name;
    Handler fault;
    int status;
  };
  for (const auto& row : std::vector<Case>{
           {"400", respond_with({}, 400), 400},
           {"403", respond_with({}, 403), 403},
           {"429", respond_with({}, 429), 429},
           {"500", respond_with({}, 500), 500},
           {"503", respond_with({"Cache-Control: no-store"}, 503), 503},
           {"close", &Fetch::close, 502},
           {"reset", &Fetch::reset, 502},
           {"garbage", [](Fetch& fetch) { fetch.socket.send("nonsense\r\n\r\n"); }, 502},
       }) {
    CAPTURE(row.name);
    Origin origin{switch_handler_after(1, row.fault, respond_with(make_cacheable_headers()))};
    const Proxy proxy{origin};
    auto leader = start_leader(proxy, origin, get("/"));
    auto waiters = start_waiters(proxy, 20, get("/"));
    origin.release(1);
    CHECK(leader.read().status == row.status);
    origin.await_fetches(2);
    proxy.await_waiters(19);
    origin.release();

    CHECK(waiters.read_summaries() == ResponseCounts{{"200 response 2", 20}});
    CHECK(proxy.get_response(get("/")).summary() == "200 response 2");
    CHECK(origin.get_fetch_count() == 2);
  }
}

TEST_CASE("after a second 4xx each waiter fetches its own, in parallel") {
  Origin origin{respond_with({}, 404)};
  const Proxy proxy{origin};
  auto herd = start_herd(proxy, origin, 10, get("/"));
  origin.release(1);
  origin.await_fetches(2);
  proxy.await_waiters(8);
  origin.release(2);
  origin.await_fetches(10);
  origin.release();
  CHECK(herd.read_summaries().size() == 10);
}

TEST_CASE("after a second failure equal waiters get its status without its body, and the rest regroup") {
  Origin origin{
      switch_handler_after(2, respond_with({"Retry-After: 7"}, 503), respond_with(make_cacheable_headers()))};
  const Proxy proxy{origin};
  const auto leader = start_leader(proxy, origin, get("/"));
  Herd equal;
  for (int i = 0; i < 5; ++i) equal.add(proxy.address(), 1, get("/", {"X-Request-Id: " + std::to_string(i)}));
  proxy.await_waiters(5);
  origin.release(1);
  origin.await_fetches(2);
  proxy.await_waiters(4);
  auto different = start_waiters(proxy, 3, get("/", {"X-Shop: north"}));
  origin.release();

  int with_body = 0;
  for (const auto& response : equal.read_responses()) {
    CHECK(response.status == 503);
    CHECK(response.headers["Retry-After"] == "7");
    with_body += response.body == Containing{"response"} ? 1 : 0;
  }
  CHECK(with_body == 1);
  CHECK(different.read_summaries() == ResponseCounts{{"200 response 3", 3}});
  CHECK(origin.get_fetch_count() == 3);
}

TEST_CASE("failures do not disable coalescing") {
  Origin origin{switch_handler_after(2, respond_with({}, 500), respond_with(make_cacheable_headers()))};
  const Proxy proxy{origin};
  auto failed = start_herd(proxy, origin, 5, get("/"));
  origin.release();
  for (const auto& response : failed.read_responses()) CHECK(response.status == 500);

  auto herd = start_herd(proxy, origin, 10, get("/"));
  origin.release();
  CHECK(herd.read_summaries() == ResponseCounts{{"200 response 3", 10}});
}

TEST_CASE("an error that describes one client or request is never stored, whatever its lifetime") {
  for (const int status : {412, 429, 431}) {
    Origin origin{respond_with(make_cacheable_headers(), status)};
    const Proxy proxy{origin};
    proxy.fill(get("/"));
    CHECK(proxy.fill(get("/")).summary() == std::to_string(status) + " response 2");
  }
}

TEST_CASE("an error that the origin gives a lifetime is shared") {
  for (const int status : {404, 503}) {
    Origin origin{respond_with(make_cacheable_headers(), status)};
    const Proxy proxy{origin};
    auto herd = start_herd(proxy, origin, 5, get("/"));
    origin.release();
    CHECK(herd.read_summaries() == ResponseCounts{{std::to_string(status) + " response 1", 5}});
  }
}

}  // namespace herdgate::test
