#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/list.hpp"
#include "http/name.hpp"

namespace herdgate::http {

// Views into a Head, valid until a field is added to it.
struct Field {
  Name id;
  std::string_view name;
  std::string_view value;
};

// The start line and fields of a request or a response. `clear` keeps the storage, so parsing successive
// requests allocates nothing.
class Head {
  struct Line {
    std::uint32_t offset;
    std::uint32_t name_size;
    std::uint32_t value_size;
    Name id;
  };

 public:
  struct Iterator {
    const Head* head;
    std::size_t index;

    Field operator*() const { return head->get_field(head->lines_[index]); }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };

  std::string method;
  std::string target;
  unsigned status = 0;
  std::string reason;
  bool is_http_1_0 = false;

  void clear();
  // Replaces the contents by parsing the output of `write_response`.
  void read_response(std::string_view text);

  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, lines_.size()}; }

  bool has(Names any) const { return present_.has(any); }
  bool has_only(Names names) const { return names.includes(present_); }
  // The first line's value, or an empty view.
  std::string_view get(Name name) const {
    return has(name) ? get_field(lines_[first_[std::to_underlying(name)]]).value : std::string_view{};
  }
  std::string_view get(std::string_view name) const;
  // Returns nullopt unless exactly one line has that name.
  std::optional<std::string_view> get_single(Name name) const {
    return has(name) && !repeated_.has(name) ? std::optional{get(name)} : std::nullopt;
  }
  std::string get_joined(Name name, std::string_view separator = ", ") const;

  // Calls `visit` with each member of a list field, across all its lines.
  template <class Visit>
  void for_each_member(Name name, Visit visit) const {
    if (!repeated_.has(name)) return http::for_each_member(get(name), visit);
    for (const Line& line : lines_) {
      if (line.id == name) http::for_each_member(get_field(line).value, visit);
    }
  }
  bool has_member(Name name, std::string_view member) const;

  void add(std::string_view name, std::string_view value) { add(parse_name(name), name, value); }
  void add(Name name, std::string_view value) { add(name, get_spelling(name), value); }
  void add(Name id, std::string_view name, std::string_view value);
  void set(Name name, std::string_view value);
  // Adds a member to a list field, leaving one line, since many servers read only the first.
  void append_list_member(Name name, std::string_view member);

  void remove(Names names);
  // `predicate` must not access this object's other fields.
  template <class Predicate>
  void remove_if(Predicate predicate) {
    std::erase_if(lines_, [&](const Line& line) { return predicate(get_field(line)); });
    present_ = repeated_ = {};
    for (std::size_t index = 0; index < lines_.size(); ++index) index_line(index);
  }
  // Removes the fields that belong to one connection, those that Connection names included.
  void remove_hop_by_hop();

  // These append the start line and the fields, but not the empty line that ends the header section.
  void write_request(std::string& out, std::string_view as_method, Names omitted = {}) const;
  void write_response(std::string& out, Names omitted = {}) const;
  void write_fields(std::string& out, Names omitted = {}) const;

 private:
  void index_line(std::size_t index) {
    const Name id = lines_[index].id;
    if (has(id)) {
      repeated_ = repeated_ | id;
    } else {
      first_[std::to_underlying(id)] = static_cast<std::uint32_t>(index);
      present_ = present_ | id;
    }
  }

  Field get_field(const Line& line) const {
    const char* start = text_.data() + line.offset;
    return {line.id, {start, line.name_size}, {start + line.name_size + 2, line.value_size}};
  }

  // `Name: value\r\n` for every field ever added, in the first `used_` bytes.
  std::string text_;
  std::size_t used_ = 0;
  std::vector<Line> lines_;
  Names present_;
  Names repeated_;
  std::array<std::uint32_t, 64> first_{};  // By name, for those that are present.
};

void write_status_line(std::string& out, unsigned status, std::string_view reason);

}  // namespace herdgate::http
