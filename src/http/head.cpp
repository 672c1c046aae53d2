#include "http/head.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/text.hpp"

namespace herdgate::http {

void Head::clear() {
  method.clear();
  target.clear();
  status = 0;
  reason.clear();
  is_http_1_0 = false;
  used_ = 0;
  lines_.clear();
  present_ = repeated_ = {};
}

void Head::read_response(std::string_view text) {
  const auto next_line = [&] { return split_once(take_until(text, '\n'), '\r').first; };
  clear();
  const auto [code, phrase] = split_once(split_once(next_line(), ' ').second, ' ');
  status = parse_number<unsigned>(code).value_or(0);
  reason = phrase;
  while (!text.empty()) {
    const auto [name, value] = split_once(next_line(), ':');
    add(name, trim(value));
  }
}

std::string_view Head::get(std::string_view name) const {
  for (const Field each : *this) {
    if (iequals(each.name, name)) return each.value;
  }
  return {};
}

std::string Head::get_joined(Name name, std::string_view separator) const {
  std::string values;
  for (const Field each : *this) {
    if (each.id == name) append_member(values, each.value, separator);
  }
  return values;
}

bool Head::has_member(Name name, std::string_view member) const {
  if (!has(name)) return false;
  if (get(name) == member) return true;
  bool found = false;
  for_each_member(name, [&](std::string_view each) { found = found || iequals(each, member); });
  return found;
}

void Head::add(Name id, std::string_view name, std::string_view value) {
  constexpr std::size_t initial_line_capacity = 16;
  constexpr std::size_t initial_text_capacity = 512;
  const auto offset = std::exchange(used_, used_ + name.size() + value.size() + 4);
  std::unique_ptr<std::string> old_text;  // The arguments may point into it.
  if (used_ > text_.size()) [[unlikely]] {
    old_text = std::make_unique<std::string>(std::max(2 * used_, initial_text_capacity), '\0');
    text_.copy(old_text->data(), offset);
    old_text->swap(text_);
    lines_.reserve(initial_line_capacity);
  }
  char* out = text_.data() + offset;
  out += name.copy(out, name.size());
  std::memcpy(out, ": ", 2);  // NOLINT(bugprone-not-null-terminated-result)
  out += 2 + value.copy(out + 2, value.size());
  std::memcpy(out, "\r\n", 2);  // NOLINT(bugprone-not-null-terminated-result)
  lines_.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(name.size()),
                    static_cast<std::uint32_t>(value.size()), id});
  index_line(lines_.size() - 1);
}

void Head::set(Name name, std::string_view value) {
  remove(name);
  add(name, value);
}

void Head::append_list_member(Name name, std::string_view member) {
  if (!has(name)) return add(name, member);
  auto members = get_joined(name);
  append_member(members, member);
  set(name, members);
}

void Head::remove(Names names) {
  if (has(names)) remove_if([names](const Field& each) { return names.has(each.id); });
}

void Head::remove_hop_by_hop() {
  if (!has(hop_by_hop)) return;
  if (!has(Name::connection) || get_single(Name::connection) == "keep-alive") return remove(hop_by_hop);
  std::vector<std::string> named;
  for_each_member(Name::connection, [&](std::string_view member) {
    if (!iequals(member, "keep-alive") && !iequals(member, "close")) named.push_back(to_lower(member));
  });
  std::ranges::sort(named);
  remove_if([&](const Field& each) {
    return hop_by_hop.has(each.id) || (!named.empty() && each.id != Name::host &&
                                       std::ranges::binary_search(named, to_lower(each.name)));
  });
}

void Head::write_request(std::string& out, std::string_view as_method, Names omitted) const {
  append_all(out, as_method, " "sv, target, " HTTP/1.1\r\n"sv);
  write_fields(out, omitted);
}

void Head::write_response(std::string& out, Names omitted) const {
  write_status_line(out, status, reason);
  write_fields(out, omitted);
}

void Head::write_fields(std::string& out, Names omitted) const {
  std::size_t start = 0;
  std::size_t end = 0;  // Neighbouring lines are copied together.
  for (const Line& line : lines_) {
    if (omitted.has(line.id)) continue;
    if (line.offset != end) {
      out.append(text_.data() + start, end - start);
      start = line.offset;
    }
    end = line.offset + line.name_size + line.value_size + 4;
  }
  out.append(text_.data() + start, end - start);
}

void write_status_line(std::string& out, unsigned status, std::string_view reason) {
  append_all(out, "HTTP/1.1 "sv, NumberText{status}, " "sv, reason, "\r\n"sv);
}

}  // namespace herdgate::http
