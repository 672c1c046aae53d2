// Cache-Control, dates and ranges.
#include <ctime>
#include <tuple>

#include "fuzz/support.hpp"
#include "fuzz/targets.hpp"
#include "http/body.hpp"
#include "http/conditional.hpp"
#include "http/date.hpp"
#include "http1/response_writer.hpp"

namespace herdgate::fuzz {
namespace {

using http::CacheControl;
using http::Name;

auto get_times(const CacheControl& c) {
  return std::array{c.max_age,        c.s_maxage,  c.stale_while_revalidate,
                    c.stale_if_error, c.max_stale, c.min_fresh};
}

auto get_directives(const CacheControl& c) {
  return std::tuple{get_times(c), c.no_store,        c.no_cache,        c.is_private,
                    c.is_public,  c.must_revalidate, c.must_understand, c.only_if_cached};
}

void check_cacheability(const http::Head& response) {
  static const policy::Router router{{}, {.heuristic_freshness = true}};
  std::string_view no_fields;
  const auto request = make_read_request(consume_headers(no_fields), router);
  const auto cacheability = policy::classify_response(request, response, timing);
  if (cacheability.response_class != policy::ResponseClass::shareable && !cacheability.is_storable) return;
  const auto control = CacheControl::parse_targeted(response).value_or(CacheControl::parse(response));
  require(!response.has(Name::set_cookie) && !control.is_private, "a private response is not shared");
  require(!control.no_store || control.must_understand, "no-store is obeyed");
  const auto& freshness = cacheability.freshness;
  require(freshness.generated_at <= timing.received, "an age is not negative");
  for (const auto time : {freshness.lifetime, freshness.stale_while_revalidate, freshness.stale_if_error})
    require(time >= 0s && time <= http::max_delta_seconds, "a lifetime is in bounds");
  require(freshness.get_remaining_ttl(timing.received + 1h) < freshness.get_remaining_ttl(timing.received),
          "the remaining TTL decreases");
}

// Parses with strptime. Two-digit years are excluded, since its century rule differs.
std::optional<http::Date> parse_reference_date(std::string_view text) {
  const std::string dated{text.substr(text.find_first_of(", "))};
  for (const char* layout : {", %d %b %Y %T", " %b %e %T %Y"}) {
    std::tm parts{};
    if (strptime(dated.c_str(), layout, &parts) != nullptr)
      return http::Date{std::chrono::seconds{timegm(&parts)}};
  }
  return std::nullopt;
}

void check_date(std::string_view text) {
  const auto date = http::parse_date(text, timing.wall);
  require(date == http::parse_date(to_lower(text), timing.wall), "a date's letter case is insignificant");
  if (!date) return;
  if (const auto reference = parse_reference_date(text)) {
    require(date == reference, "the C library reads the same date");
  } else {
    require(std::chrono::abs(*date - timing.wall) < std::chrono::years{52}, "a short year is a near one");
  }
  // herdgate formats only the current time.
  if (std::chrono::abs(*date - timing.wall) > std::chrono::years{200}) return;
  require(http::parse_date(http::format_date(*date), timing.wall) == date, "a written date reads back");
}

void check_part(const http::ContentSelection& part, const http::Head& response_head, std::uint64_t length) {
  require(part.size > 0 && part.offset < length && part.size <= length - part.offset,
          "a part is in the body");
  const auto [range, whole] =
      split_once(split_once(response_head.get_single(Name::content_range).value_or(""), ' ').second, '/');
  const auto [first, last] = split_once(range, '-');
  require(parse_number(first) == part.offset && parse_number(last) == part.offset + part.size - 1 &&
              parse_number(whole) == length,
          "Content-Range names the part");

  constexpr std::string_view sample = "abcdefghijklmnopqrstuvwxyz";
  if (length > sample.size()) return;
  http::BufferBody end{sample.substr(length / 2, length - length / 2)};
  http::PrefixedBody body{sample.substr(0, length / 2), &end};
  http::BodySlice slice{body, part.offset, part.size};
  std::string sent;
  for (auto chunk = slice.peek(); !chunk.bytes.empty(); chunk = slice.peek()) {
    sent += chunk.bytes;
    slice.consume(chunk.bytes.size());
  }
  require(sent == sample.substr(part.offset, part.size), "a part has the right bytes");
}

}  // namespace

// Input: a response's fields.
void cache_control(std::string_view input) {
  const auto lowered = to_lower(input);
  std::string_view lower_input = lowered;
  auto head = consume_headers(input);
  check_cacheability(head);

  const auto control = CacheControl::parse(head);
  require(get_directives(control) == get_directives(CacheControl::parse(consume_headers(lower_input))),
          "a directive's letter case is insignificant");
  for (const auto& each : {control, CacheControl::parse_targeted(head).value_or(control)}) {
    for (const auto time : get_times(each))
      require(!time || (*time >= 0s && *time <= http::max_delta_seconds), "a time is in bounds");
  }
  head.add(Name::cache_control, "private, max-age=7");
  const auto stricter = CacheControl::parse(head);
  require(stricter.is_private && stricter.max_age == std::min(7s, control.max_age.value_or(7s)),
          "no line hides another, and the shorter time wins");
}

// Input: a line each for Expires, Date and Last-Modified.
void dates(std::string_view input) {
  http::Head response;
  response.status = 200;
  for (const Name name : {Name::expires, Name::date, Name::last_modified}) {
    const auto text = take_until(input, '\n');
    check_date(text);
    if (!text.empty()) response.add(name, text);
  }
  check_cacheability(response);
}

// Input: a line with the body's length, a request's fields, an empty line, and a response's fields.
void ranges(std::string_view input) {
  using enum http::ContentSelection::Kind;
  const auto length = parse_number(take_until(input, '\n'));
  const auto request = consume_headers(input);
  const auto response = consume_headers(input);
  const auto selection = http::select_content(request, response, length, timing.wall);
  if (selection.kind == full) return;

  std::string content_range;
  http::ResponseHead head{.fields = &response};
  http::apply_selection(head, selection, length.value_or(0), content_range);
  http1::ResponseWriter writer;
  writer.prepare(request, true);
  http::BufferBody body;
  writer.start(head, 0, body);
  const std::string& written = writer.writer().buffer();
  const auto framing = written.rfind(head.status == 304 ? "\r\n" : "Content-Length: ");
  const auto text = written.substr(0, framing);
  require_clean_head(text);
  http::Head response_head;
  response_head.read_response(text);
  if (selection.kind == not_modified) {
    require(request.has({Name::if_none_match, Name::if_modified_since}), "only a condition brings a 304");
    return require(response_head.status == 304 && http::validates_stored_response(response_head, response),
                   "a 304 validates its response");
  }
  require(length && request.has(Name::range), "only a range of a known length is served");
  require(!request.get(Name::if_range).starts_with('"') ||
              request.get(Name::if_range) == response.get(Name::etag),
          "parts of two versions are never joined");
  require(response_head.status == (selection.kind == partial ? 206 : 416), "a range request gets 206 or 416");
  if (selection.kind == partial) check_part(selection, response_head, *length);
}

}  // namespace herdgate::fuzz
