// The state of one load: provides the nodes' text and collects the problems.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/node.hpp"
#include "config/variables.hpp"

namespace herdgate::config {

class Reader {
 public:
  // `all_keys` are the dotted paths of every setting, for suggestions about a misplaced key.
  Reader(const Variables& variables, std::vector<std::string> all_keys, Problems& problems)
      : variables_{variables}, all_keys_{std::move(all_keys)}, problems_{problems} {}

  enum class Spaces { trim, keep };

  // A scalar's text, expanded. For anything else it reports a problem and returns nullopt.
  std::optional<std::string> read_text(const Node& node, Spaces spaces = Spaces::trim);
  // Whether the node is this word, in any letter case. Reports nothing.
  bool matches_word(const Node& node, std::string_view word) const;
  // A list's items, or the parts of a scalar between commas.
  std::vector<Node> read_items(const Node& node);

  void report(const Node& node, std::string message);
  void report_unknown(const Node& node, std::span<const std::string> known);
  // Whether there is already a problem at or under `key`, so that follow-on errors can be omitted.
  bool has_problem_at(std::string_view key) const;
  std::size_t get_problem_count() const { return problems_.size(); }

 private:
  std::string expand_text(const Node& node, Spaces spaces = Spaces::trim) const;

  const Variables& variables_;
  std::vector<std::string> all_keys_;
  Problems& problems_;
};

// `a, b or c`
std::string join_alternatives(std::span<const std::string> words);

}  // namespace herdgate::config
