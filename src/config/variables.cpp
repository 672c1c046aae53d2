#include "config/variables.hpp"

#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <stdexcept>

#include "base/text.hpp"

namespace herdgate::config {
namespace {

constexpr auto malformed_reference = "write a variable as ${NAME} or ${NAME:-default}, and a plain ${ as $${";

// `$NAME`, with one or more dollars. Only a shell expands it, so as a token it would be a guessable literal.
bool is_bare_reference(std::string_view text) {
  const auto name = text.substr(std::min(text.find_first_not_of('$'), text.size()));
  return text.starts_with('$') && !name.empty() && !is_digit(name.front()) &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

// `reference` is the text between the braces.
std::string_view look_up_variable(std::string_view reference, const Variables& variables) {
  const auto [name, rest] = split_once(reference, ':');
  const bool has_default = rest.starts_with('-');
  const bool is_name =
      !name.empty() && std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_'; });
  if (!is_name || (name != reference && !has_default) || rest.contains("${")) {
    throw std::invalid_argument{malformed_reference};
  }
  const auto found = variables.find(name);
  if (has_default && (found == variables.end() || found->second.empty())) return rest.substr(1);
  if (found != variables.end()) return found->second;
  const std::string missing{name};
  throw std::invalid_argument{"the variable " + missing + " is not set; set it, or write ${" + missing +
                              ":-default}"};
}

}  // namespace

Variables read_process_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace(split_once(*entry, '='));
  return variables;
}

std::string expand_variables(std::string_view text, const Variables& variables) {
  if (is_bare_reference(text)) {
    if (text.starts_with("$$")) return std::string{text.substr(1)};
    throw std::invalid_argument{"write a variable as ${NAME}, with braces, and a plain $NAME as $$NAME"};
  }
  std::string out;
  while (!text.empty()) {
    std::size_t used = 1;
    if (text.starts_with("$${")) {
      out += "${";
      used = 3;
    } else if (text.starts_with("${")) {
      const auto end = text.find('}');
      if (end == std::string_view::npos) throw std::invalid_argument{malformed_reference};
      out += look_up_variable(text.substr(2, end - 2), variables);
      used = end + 1;
    } else {
      out += text.front();
    }
    text.remove_prefix(used);
  }
  return out;
}

std::string escape_variables(std::string_view text) {
  if (is_bare_reference(text)) return '$' + std::string{text};
  return boost::replace_all_copy(std::string{text}, "${", "$${");
}

}  // namespace herdgate::config
