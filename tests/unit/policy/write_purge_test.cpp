#include "policy/write_purge.hpp"

#include <doctest/doctest.h>

#include "policy/client_content.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::policy {

TEST_CASE("a write purges its URL and the same host's Location, unless it got a 4xx") {
  struct Row {
    unsigned status;  // Zero: no response.
    std::string headers;
    std::string expected;
  };
  const Request write{.head = http::parse_headers("Host: a.test"), .host = "a.test"};
  for (const auto& row : std::vector<Row>{{200, "", "hard /"},
                                          {201, "Location: items/7", "hard / /items/7"},
                                          {200, "Content-Location: http://A.test:80/b", "hard / /b"},
                                          {303, "Location: http://other.test/b", "hard /"},
                                          {409, "Location: /b", "none"},
                                          {503, "", "soft /"},
                                          {0, "", "soft /"}}) {
    CAPTURE(row.status);
    auto response = http::parse_headers(row.headers);
    response.status = row.status;
    const auto purge = select_write_purge(write, row.status == 0 ? nullptr : &response);
    std::string summary = !purge ? "none" : purge->is_soft ? "soft" : "hard";
    const auto urls = purge.value_or(WritePurge{}).urls;
    for (const auto& url : urls) summary += " " + url.target;
    CHECK(summary == row.expected);
  }
}

TEST_CASE("a range is passed to the origin if the response is encoded or cannot be sliced") {
  using enum http::ContentSelection::Kind;
  struct Row {
    std::string request;
    std::string response;
    bool can_slice;
    std::optional<http::ContentSelection::Kind> expected;
  };
  for (const auto& row :
       std::vector<Row>{{"Range: bytes=1-2", "", true, partial},
                        {"Range: bytes=1-2", "", false, std::nullopt},
                        {"Range: bytes=1-2", "Content-Encoding: gzip", true, std::nullopt},
                        {"Range: bytes=0-", "Content-Encoding: gzip", true, partial},
                        {"Range: bytes=50-", "", true, unsatisfiable},
                        {"Range: bytes=1-2\nIf-None-Match: \"a\"", "ETag: \"a\"", false, not_modified}}) {
    CAPTURE(row.request);
    const auto selection = select_client_content(http::parse_headers(row.request),
                                                 http::parse_headers(row.response), 10, row.can_slice, {});
    CHECK((selection.transform([](const auto& each) { return each.kind; }) == row.expected));
  }
}

}  // namespace herdgate::policy
