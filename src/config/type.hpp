// Combinators for declaring settings.
// A Type defines how a value is read, how it is printed and which keys it has.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "config/node.hpp"
#include "config/reader.hpp"

namespace herdgate::config {

template <class T>
struct Type {
  // Changes only what the node mentions, so that the rest is inherited.
  std::function<void(const Node&, T&, Reader&)> read;
  // An empty node leaves the key out.
  std::function<Node(const T&)> write;
  // The dotted paths of the keys inside it.
  std::vector<std::string> keys;
};

// A key of a map that is read into an Owner.
template <class Owner>
struct Field {
  std::string key;
  Type<Owner> type;
  bool (*has_effect)(const Owner&) = [](const Owner&) { return true; };
  std::string no_effect_reason;

  // Where `condition` is false the key is rejected with `reason`, and is not printed.
  // The condition sees this field and those declared before it.
  Field only_if(bool (*condition)(const Owner&), const std::string& reason) && {
    has_effect = condition;
    no_effect_reason = "would do nothing: " + reason;
    return std::move(*this);
  }
};

template <class Owner>
using Fields = std::vector<Field<Owner>>;

// The type of an Owner's member, as a type of the Owner. It may be applied again for a member's member.
template <class Owner, class T>
Type<Owner> member(T Owner::* pointer, const Type<T>& type) {
  return {[pointer, read = type.read](const Node& node, Owner& owner, Reader& reader) {
            read(node, owner.*pointer, reader);
          },
          [pointer, write = type.write](const Owner& owner) { return write(owner.*pointer); }, type.keys};
}

template <class Owner>
Field<Owner> field(std::string key, Type<Owner> type) {
  return {std::move(key), std::move(type)};
}

template <class Owner, class T>
Field<Owner> field(std::string key, T Owner::* pointer, const Type<T>& type) {
  return {std::move(key), member(pointer, type)};
}

// A single value. Empty text is not printed.
// `parse` throws std::invalid_argument with a message for the user.
template <class T, class Parse, class Format = std::identity>
Type<T> scalar(Parse parse, Format format = {}) {
  return {[parse = std::move(parse)](const Node& node, T& value, Reader& reader) {
            try {
              if (const auto text = reader.read_text(node)) value = parse(*text);
            } catch (const std::invalid_argument& error) {
              reader.report(node, error.what());
            }
          },
          [format = std::move(format)](const T& value) {
            std::string text = std::invoke(format, value);
            return text.empty() ? Node{} : Node::scalar(std::move(text));
          }};
}

// One of a set of keywords, in any letter case. A value prints as its first word.
template <class T>
Type<T> choice(const std::vector<std::pair<std::string, T>>& words) {
  const auto format = [words](const T& value) {
    return std::ranges::find(words, value, &std::pair<std::string, T>::second)->first;
  };
  const auto parse = [words, format](const std::string& text) {
    std::vector<std::string> names;
    for (const auto& [word, value] : words) {
      if (iequals(word, text)) return value;
      if (word == format(value)) names.push_back(word);
    }
    throw std::invalid_argument{"\"" + text + "\" is not " + join_alternatives(names)};
  };
  return scalar<T>(parse, format);
}

// A value, or one of the `words` for nullopt. Nullopt prints as the first word, if there is one.
template <class T>
Type<std::optional<T>> optional_of(const Type<T>& type, const std::vector<std::string>& words = {}) {
  return {[=](const Node& node, std::optional<T>& value, Reader& reader) {
            const auto matches_node = [&](const auto& word) { return reader.matches_word(node, word); };
            if (std::ranges::any_of(words, matches_node)) return value.reset();
            type.read(node, value ? *value : value.emplace(), reader);
          },
          [=](const std::optional<T>& value) {
            if (value) return type.write(*value);
            return words.empty() ? Node{} : Node::scalar(words.front());
          },
          type.keys};
}

// A list, which replaces an inherited one. One item, or scalars between commas, are also accepted.
template <class T>
Type<std::vector<T>> list_of(const Type<T>& type) {
  return {[=](const Node& node, std::vector<T>& values, Reader& reader) {
            values.clear();
            for (const auto& item : reader.read_items(node)) type.read(item, values.emplace_back(), reader);
          },
          [=](const std::vector<T>& values) {
            Node list{.kind = Node::Kind::list};
            for (const auto& value : values) list.children.push_back(type.write(value));
            return list;
          },
          type.keys};
}

// Reads in the order of `fields`, whatever the order in the file.
template <class T>
void read_fields(const Fields<T>& fields, const Node& node, T& value, Reader& reader) {
  std::vector<std::string> known;
  bool has_invalid_value = false;  // Conditions are skipped after an invalid value, which they may depend on.
  for (const auto& each : fields) {
    known.push_back(each.key);
    const auto* child = node.find(each.key);
    if (child == nullptr) continue;
    auto changed = value;
    const auto problems_before = reader.get_problem_count();
    each.type.read(*child, changed, reader);
    has_invalid_value = has_invalid_value || reader.get_problem_count() != problems_before;
    if (each.has_effect(changed)) {
      value = std::move(changed);
    } else if (!child->merged && !has_invalid_value) {  // Like `defaults`, merged keys need not apply.
      reader.report(*child, each.no_effect_reason);
    }
  }
  if (node.kind == Node::Kind::scalar || node.kind == Node::Kind::list) {
    return reader.report(
        node, "expected a map of \"key: value\" lines, with keys such as " + join_alternatives(known));
  }
  for (const auto& child : node.children) {
    if (!std::ranges::contains(known, child.name)) reader.report_unknown(child, known);
  }
}

template <class T>
Node write_fields(const Fields<T>& fields, const T& value) {
  Node map{.kind = Node::Kind::map};
  for (const auto& each : fields) {
    auto child = each.type.write(value);
    child.name = each.key;
    if (child.kind != Node::Kind::null && each.has_effect(value)) map.children.push_back(std::move(child));
  }
  return map;
}

// A map with fixed keys.
template <class T>
Type<T> section(const Fields<T>& fields) {
  Type<T> type{
      [fields](const Node& node, T& value, Reader& reader) { read_fields(fields, node, value, reader); },
      [fields](const T& value) { return write_fields(fields, value); }};
  for (const auto& each : fields) {
    type.keys.push_back(each.key);
    for (const auto& inner : each.type.keys) type.keys.push_back(each.key + "." + inner);
  }
  return type;
}

// Calls `check(node, value, reader)` once the value has been read without a problem.
template <class T, class Check>
Type<T> checked(Type<T> type, Check check) {
  type.read = [read = type.read, check](const Node& node, T& value, Reader& reader) {
    const auto problems_before = reader.get_problem_count();
    read(node, value, reader);
    if (reader.get_problem_count() == problems_before) check(node, value, reader);
  };
  return type;
}

// `long_form`, or a single value that is read as `short_form`.
template <class T>
Type<T> short_or_long(const Type<T>& short_form, Type<T> long_form) {
  long_form.read = [read_short = short_form.read, read_long = long_form.read](const Node& node, T& value,
                                                                              Reader& reader) {
    (node.kind == Node::Kind::scalar ? read_short : read_long)(node, value, reader);
  };
  return long_form;
}

// A section for which a single value sets its first key.
template <class T>
Type<T> section_or_first(const Fields<T>& fields) {
  return short_or_long(fields.front().type, section(fields));
}

}  // namespace herdgate::config
