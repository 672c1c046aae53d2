// The harness against itself: other tests rely on it to distinguish a complete response from a truncated one.
#include "support/scenario.hpp"

namespace herdgate::test {

TEST_CASE("the test client and origin carry bodies over every transport and framing") {
  const TempDir files;
  const auto body = make_pattern_bytes(100 * kib);
  for (const auto& address : std::vector<std::string>{"127.0.0.1:0", "[::1]:0", "unix:" + files.path("o")}) {
    CAPTURE(address);
    const Origin origin{[](Fetch& fetch) { fetch.respond({200, fetch.request.headers, fetch.request.body}); },
                        {.address = address}};
    Client client{origin.address()};
    for (const std::string header : {"Expect: 100-continue", "Transfer-Encoding: chunked"}) {
      CHECK((client.get_response({"POST", "/", {header}, body}).summary() == "200 " + body));
    }
    CHECK(origin.get_fetch_count() == 2);
    CHECK(origin.get_connection_count() == 1);
  }
}

TEST_CASE("the test client distinguishes a complete response from a truncated one") {
  struct Case {
    std::string rest;
    bool reset;
    std::string summary;
  };
  for (const auto& row : std::vector<Case>{
           {"\r\nabc", false, "200 abc"},
           {"\r\nabc", true, "broken"},
           {"Content-Len", false, "broken"},
           {"Content-Length: 4\r\n\r\nabc", false, "broken"},
           {"Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n", false, "broken"},
       }) {
    CAPTURE(row.rest);
    const Origin origin{[&](Fetch& fetch) {
      fetch.socket.send("HTTP/1.1 200 OK\r\n" + row.rest);
      row.reset ? fetch.reset() : fetch.close();
    }};
    CHECK(Client{origin.address()}.get_response(get("/")).summary() == row.summary);
  }
}

TEST_CASE("the test origin starts late and releases fetches one by one") {
  Origin origin{respond_with({}), {.started = false}};
  CHECK_THROWS(Client{origin.address()});
  origin.start();
  origin.hold();
  Herd first{origin.address(), 1, get("/")};
  origin.await_fetches(1);
  Herd second{origin.address(), 1, get("/")};
  origin.release(2);
  CHECK(second.read_summaries() == ResponseCounts{{"200 response 2", 1}});
  origin.release();
  CHECK(count_responses(first.read_responses_in_parallel()) == ResponseCounts{{"200 response 1", 1}});
}

TEST_CASE("a test's child process reports its output and exit code") {
  Process child{"/bin/sh", {{"-c", "echo $WORD; echo oops >&2; exit 3"}, {"WORD=hello"}}};
  CHECK(child.wait() == 3);
  CHECK(child.out() == "hello\n");
  CHECK(child.err() == "oops\n");
}

}  // namespace herdgate::test
