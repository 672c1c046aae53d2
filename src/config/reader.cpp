#include "config/reader.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <numeric>
#include <stdexcept>

namespace herdgate::config {
namespace {

// Levenshtein distance, ignoring letter case.
std::size_t get_edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    auto diagonal = row[0]++;
    for (std::size_t i = 0; i < b.size(); ++i) {
      const auto replaced = diagonal + (lower(c) == lower(b[i]) ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replaced, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string Reader::expand_text(const Node& node, Spaces spaces) const {
  auto value = node.literal ? node.text : expand_variables(node.text, variables_);
  if (spaces == Spaces::trim) boost::trim(value);
  return value;
}

std::optional<std::string> Reader::read_text(const Node& node, Spaces spaces) {
  if (node.kind == Node::Kind::list || node.kind == Node::Kind::map) {
    report(node,
           std::string{"takes a single value, not a "} + (node.kind == Node::Kind::list ? "list" : "map"));
    return std::nullopt;
  }
  try {
    if (auto value = expand_text(node, spaces); !value.empty()) return value;
    report(node, "has no value; give it one or remove it");
  } catch (const std::invalid_argument& error) {
    report(node, error.what());
  }
  return std::nullopt;
}

bool Reader::matches_word(const Node& node, std::string_view word) const {
  try {
    return node.kind == Node::Kind::scalar && iequals(expand_text(node), word);
  } catch (const std::invalid_argument&) {
    return false;
  }
}

std::vector<Node> Reader::read_items(const Node& node) {
  if (node.kind != Node::Kind::scalar) return {node.items().begin(), node.items().end()};
  const auto whole = matches_word(node, "") ? "" : read_text(node).value_or("");
  std::vector<Node> parts;
  for (std::string_view rest = whole; !rest.empty();) {
    parts.push_back({.kind = Node::Kind::scalar,
                     .text = std::string{take_until(rest, ',')},
                     .key = node.key,
                     .location = node.location,
                     .literal = true});
  }
  return parts;
}

void Reader::report(const Node& node, std::string message) {
  constexpr std::size_t max_problems = 500;
  if (problems_.size() < max_problems) problems_.push_back({node.location, node.key, std::move(message)});
}

void Reader::report_unknown(const Node& node, std::span<const std::string> known) {
  // A punctuation error can turn a value, which may be a secret, into a key.
  const auto parent = node.key.substr(0, node.key.size() - std::min(node.name.size(), Node::max_name_size));
  const auto report_without_name = [&](std::string_view start, std::string message) {
    auto key = parent + std::string{start};
    if (key.ends_with('.')) key.pop_back();
    report({.key = std::move(key), .location = node.location}, std::move(message));
  };
  if (const auto end = node.name.find_first_of(": ="); end != std::string::npos) {
    const auto start = node.name.substr(0, end);
    return report_without_name(std::ranges::contains(known, start) ? start : "",
                               "needs a colon and a space between a key and its value");
  }
  const auto distance = [&](const std::string& key) { return get_edit_distance(node.name, key); };
  const auto& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 3)) {
    return report(node, "unknown key; did you mean " + nearest + "?");
  }
  if (node.kind == Node::Kind::null && (parent.starts_with("redis.") || parent.starts_with("admin."))) {
    return report_without_name("", "has an unknown key without a value; a value with a comma needs quotes");
  }
  std::vector<std::string> matches;
  for (const auto& key : all_keys_) {
    if (key == node.name || key.ends_with("." + node.name)) matches.push_back(key);
  }
  report(node, matches.empty() ? "unknown key; here you can set " + join_alternatives(known)
                               : "unknown key here; did you mean " + join_alternatives(matches) + "?");
}

bool Reader::has_problem_at(std::string_view key) const {
  return std::ranges::any_of(problems_, [&](const Problem& problem) { return problem.key.starts_with(key); });
}

std::string join_alternatives(std::span<const std::string> words) {
  std::string out;
  for (const auto& word : words) {
    if (!out.empty()) out += &word == &words.back() ? " or " : ", ";
    out += word;
  }
  return out;
}

}  // namespace herdgate::config
