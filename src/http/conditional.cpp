#include "http/conditional.hpp"

#include <format>
#include <limits>
#include <set>

#include "base/text.hpp"
#include "http/date.hpp"
#include "http/problem.hpp"

namespace herdgate::http {
namespace {

constexpr std::string_view byte_unit = "bytes=";

std::string_view get_opaque_tag(std::string_view tag) {
  return tag.starts_with("W/") ? tag.substr(2) : tag;
}

bool is_not_modified(const Head& request, const Head& response, WallTime now) {
  if (request.has(Name::if_none_match)) {
    const auto tag = get_opaque_tag(response.get(Name::etag));
    bool found = false;
    request.for_each_member(Name::if_none_match, [&](std::string_view each) {
      found = found || each == "*" || (!tag.empty() && get_opaque_tag(each) == tag);
    });
    return found;
  }
  const auto since = parse_date(request.get_single(Name::if_modified_since).value_or(""), now);
  if (!since) return false;
  const auto modified =
      parse_date(response.get(response.has(Name::last_modified) ? Name::last_modified : Name::date), now);
  return modified && *modified <= *since;
}

// Parts of two versions must never be joined, so only a strong validator will do.
bool matches_if_range(const Head& request, const Head& response, WallTime now) {
  if (!request.has(Name::if_range)) return true;
  const auto condition = request.get(Name::if_range);
  if (condition.starts_with('"')) return condition == response.get(Name::etag);
  const auto modified = parse_date(response.get(Name::last_modified), now);
  const auto sent = parse_date(response.get(Name::date), now);
  return modified && sent && *modified < *sent && modified == parse_date(condition, now);
}

std::optional<std::uint64_t> parse_position(std::string_view text) {
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  return parse_number(text).value_or(std::numeric_limits<std::uint64_t>::max());
}

ContentSelection select_range(std::string_view range, std::uint64_t length) {
  if (!range.contains("-") || length == 0) return {};
  const auto [from, to] = split_once(trim(range), '-');
  const auto first = parse_position(from);
  const auto last = parse_position(to);
  if (from.empty() && last) {
    const auto size = std::min(*last, length);
    return {size == 0 ? ContentSelection::Kind::unsatisfiable : ContentSelection::Kind::partial,
            length - size, size};
  }
  if (!first || (!to.empty() && (!last || *last < *first))) return {};
  if (*first >= length) return {ContentSelection::Kind::unsatisfiable};
  return {ContentSelection::Kind::partial, *first, std::min(last.value_or(length), length - 1) - *first + 1};
}

}  // namespace

bool has_byte_range(const Head& request) {
  return request.has(Name::range) && istarts_with(request.get_single(Name::range).value_or(""), byte_unit);
}

ContentSelection select_content(const Head& request, const Head& response,
                                std::optional<std::uint64_t> length, WallTime now) {
  if (response.status / 100 != 2) return {};
  if (is_not_modified(request, response, now)) return {ContentSelection::Kind::not_modified};
  if (response.status != 200 || !length || request.method != "GET" || !has_byte_range(request) ||
      !matches_if_range(request, response, now)) {
    return {};
  }
  return select_range(request.get(Name::range).substr(byte_unit.size()), *length);
}

void apply_selection(ResponseHead& head, const ContentSelection& selection, std::uint64_t length,
                     std::string& content_range) {
  constexpr Names content_fields{Name::content_type, Name::content_encoding, Name::content_range};
  if (selection.kind == ContentSelection::Kind::not_modified) {
    head.status = 304;
    head.omitted_fields = content_fields;
  } else if (selection.kind == ContentSelection::Kind::partial) {
    head.status = 206;
    head.omitted_fields = Name::content_range;
    content_range =
        std::format("bytes {}-{}/{}", selection.offset, selection.offset + selection.size - 1, length);
  } else {
    head.status = 416;
    head.omitted_fields = content_fields | Names{Name::cache_control, Name::cdn_cache_control, Name::expires};
    content_range = std::format("bytes */{}", length);
  }
  head.reason = get_reason_phrase(head.status);
  head.stored_block = {};
  if (!content_range.empty()) head.extra_fields.emplace_back("Content-Range", content_range);
}

bool has_validator(const Head& response) {
  return response.status == 200 && response.has({Name::etag, Name::last_modified});
}

void add_conditions(Head& request, const Head& stored) {
  if (stored.has(Name::etag)) request.add(Name::if_none_match, stored.get(Name::etag));
  if (stored.has(Name::last_modified)) request.add(Name::if_modified_since, stored.get(Name::last_modified));
}

bool validates_stored_response(const Head& not_modified, const Head& stored) {
  return !not_modified.has(Name::etag) || !stored.has(Name::etag) ||
         get_opaque_tag(not_modified.get(Name::etag)) == get_opaque_tag(stored.get(Name::etag));
}

void update_stored_headers(Head& stored, const Head& not_modified) {
  // The stored bytes depend on these.
  constexpr Names fixed{Name::content_encoding, Name::content_range};
  const std::string stored_vary = stored.get_joined(Name::vary);
  std::set<std::string> replaced;
  for (const Field field : not_modified) {
    if (!fixed.has(field.id)) replaced.insert(to_lower(field.name));
  }
  stored.remove_if([&](const Field& field) { return replaced.contains(to_lower(field.name)); });
  for (const Field field : not_modified) {
    if (!fixed.has(field.id)) stored.add(field.id, field.name, field.value);
  }
  // They also depend on the stored Vary, which an origin often omits from a 304.
  for_each_member(stored_vary, [&](std::string_view name) {
    if (!stored.has_member(Name::vary, name)) stored.append_list_member(Name::vary, name);
  });
}

}  // namespace herdgate::http
