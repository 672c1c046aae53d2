#include <doctest/doctest.h>

#include <map>

#include "http/cache_control.hpp"
#include "http/conditional.hpp"
#include "http/date.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::http {
namespace {

using Table = std::multimap<std::string, std::string>;

constexpr WallTime year_2024{1'704'067'200s};

std::string format_selection(const Head& request, const Head& response, std::optional<std::uint64_t> length) {
  const auto selection = select_content(request, response, length, year_2024);
  if (selection.kind == ContentSelection::Kind::partial)
    return std::to_string(selection.offset) + "+" + std::to_string(selection.size);
  if (selection.kind == ContentSelection::Kind::full) return "whole";
  return selection.kind == ContentSelection::Kind::not_modified ? "304" : "416";
}

}  // namespace

TEST_CASE("a date is read in each of its forms") {
  const std::string sunday = "Sun, 06 Nov 1994 08:49:37 GMT";
  CHECK(parse_date(sunday, year_2024) == Date{784'111'777s});
  for (const auto& row : Table{
           {"sun, 06 NOV 1994 08:49:37 gmt", sunday},
           {"Sunday, 06-Nov-94 08:49:37 GMT", sunday},
           {"Sun Nov  6 08:49:37 1994", sunday},
           {"Monday, 01-Jan-74 00:00:00 GMT", "Mon, 01 Jan 2074 00:00:00 GMT"},
           {"Wednesday, 01-Jan-75 00:00:00 GMT", "Wed, 01 Jan 1975 00:00:00 GMT"},
           {"Thu, 29 Feb 2024 23:59:60 GMT", "Fri, 01 Mar 2024 00:00:00 GMT"},
       }) {
    CAPTURE(row.first);
    CHECK(format_date(parse_date(row.first, year_2024).value_or(Date{})) == row.second);
  }
  CHECK(parse_date("Fri, 31 Dec 9999 23:59:59 GMT", year_2024) == Date{253'402'300'799s});
}

TEST_CASE("a malformed date is rejected") {
  for (const std::string text :
       {"", "0", "-1", "2024-01-01T00:00:00Z", "Sun, 6 Nov 1994 08:49:37 GMT",
        "Sun, 06 Nov 1994 08:49:37 UTC", "Sun, 06 Nov 1994 24:00:00 GMT", "Sun, 06 Nov 1994 08:60:00 GMT",
        "Sun, 06 Anf 1994 08:49:37 GMT", "Wed, 29 Feb 2023 00:00:00 GMT", "Sun, 00 Nov 1994 08:49:37 GMT",
        "Sun, 06 Nov 1994 08:49:37 GMT x"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_date(text, year_2024));
  }
}

TEST_CASE("ambiguous Cache-Control directives prevent reuse") {
  for (const auto& row : Table{
           {"Public, MAX-AGE=60, s-maxage=5", "age=60 shared=5 public "},
           {"max-age=\"60\"", "age=60 "},
           {"max-age=60, max-age=5, max-age=30", "age=5 "},
           {"max-age=60\nCache-Control: no-store", "age=60 no-store "},
           {"max-age=99999999999999999999999", "age=2147483648 "},
           {"max-age=-1", "age=0 "},
           {"max-age=1.5", "age=0 "},
           {"max-age =60", "age=0 "},
           {"max-age", "age=0 "},
           {"private; max-age=60", "age=60 private "},
           {"private=\"a, b\", no-cache=\"c\"", "no-cache private "},
           {"x=\"a, public; max-age=9\"", ""},
           {",, x-public, max-ages=3", ""},
       }) {
    CAPTURE(row.first);
    const auto control = CacheControl::parse(parse_headers("Cache-Control: " + row.first));
    std::string text;
    if (control.max_age) text += "age=" + std::to_string(control.max_age->count()) + " ";
    if (control.s_maxage) text += "shared=" + std::to_string(control.s_maxage->count()) + " ";
    if (control.no_store) text += "no-store ";
    if (control.no_cache) text += "no-cache ";
    if (control.is_private) text += "private ";
    if (control.is_public) text += "public ";
    CHECK(text == row.second);
  }
}

TEST_CASE("ranges and conditions select content from a 100-byte body") {
  const auto response = parse_headers(
      "ETag: \"a\"\nLast-Modified: Sun, 06 Nov 1994 08:49:37 GMT\nDate: Mon, 07 Nov 1994 00:00:00 GMT");
  for (const auto& row : Table{
           {"Range: bytes=0-0", "0+1"},
           {"Range: BYTES=90-", "90+10"},
           {"Range: bytes=99-99999999999999999999999", "99+1"},
           {"Range: bytes=-10", "90+10"},
           {"Range: bytes=-101", "0+100"},
           {"Range: bytes=100-", "416"},
           {"Range: bytes=-0", "416"},
           {"Range: bytes=5-4", "whole"},
           {"Range: bytes=-", "whole"},
           {"Range: bytes=0-1,5-6", "whole"},
           {"Range: items=0-1", "whole"},
           {"Range: bytes=0-1\nIf-Range: \"a\"", "0+2"},
           {"Range: bytes=0-1\nIf-Range: \"b\"", "whole"},
           {"Range: bytes=0-1\nIf-Range: W/\"a\"", "whole"},
           {"Range: bytes=0-1\nIf-Range: Sun, 06 Nov 1994 08:49:37 GMT", "0+2"},
           {"Range: bytes=0-1\nIf-Range: Sun, 06 Nov 1994 08:49:38 GMT", "whole"},
           {"Range: bytes=0-1\nIf-None-Match: \"b\", W/\"a\"", "304"},
           {"If-None-Match: *", "304"},
           {"If-Modified-Since: Sun, 06 Nov 1994 08:49:37 GMT", "304"},
           {"If-Modified-Since: Sun, 06 Nov 1994 08:49:36 GMT", "whole"},
           {"If-Modified-Since: Sun, 06 Nov 1994 08:49:37 GMT\nIf-None-Match: \"b\"", "whole"},
       }) {
    CAPTURE(row.first);
    CHECK(format_selection(parse_headers(row.first), response, 100) == row.second);
  }
  CHECK(format_selection(parse_headers("Range: bytes=0-1"), response, std::nullopt) == "whole");
  CHECK(format_selection(parse_headers("Range: bytes=-1"), response, 0) == "whole");
}

}  // namespace herdgate::http
