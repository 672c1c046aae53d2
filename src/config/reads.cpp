#include "config/reads.hpp"

#include "config/values.hpp"
#include "http/list.hpp"
#include "policy/headers.hpp"

namespace herdgate::config {
namespace {

std::string parse_header_name(const std::string& text) {
  if (!http::is_token(text)) throw_with_value(text, "is not a header name such as X-Shop");
  if (text.contains('*')) throw_with_value(text, "has a *, but only whole names can be listed here");
  return to_lower(text);
}

std::string parse_header_pattern(const std::string& text) {
  std::string_view fixed = text;
  if (fixed.starts_with('*')) fixed.remove_prefix(1);
  if (fixed.ends_with('*')) fixed.remove_suffix(1);
  if (!http::is_token(fixed) || fixed.contains('*')) {
    throw_with_value(text, "is not a header name such as X-Shop, or part of one with a * at either end");
  }
  return to_lower(text);
}

std::string parse_ignored_header(const std::string& text) {
  auto name = parse_header_pattern(text);
  // With a letter for each *, the name is a credential only if its literal part makes it one.
  std::string example = name;
  std::ranges::replace(example, '*', 'q');
  const auto kind = policy::classify_header(policy::make_field(example));
  if (kind == policy::HeaderKind::credential) {
    throw_with_value(
        text,
        "counts as a credential, which is never ignored: one user could get another's response. If "
        "the response is the same for all, set share: everyone");
  }
  if (kind == policy::HeaderKind::keyed)
    throw_with_value(text, "is part of every key, so it cannot be ignored");
  return name;
}

// Real cookies have names that are no tokens, such as `express:sess`.
std::string parse_cookie_name(const std::string& text) {
  if (escape_control_characters(text) != text || text.find_first_of("=;,* ") != std::string::npos) {
    // Not quoted: a value may be a secret.
    throw std::invalid_argument{"must be one cookie's whole name, without a value or a *"};
  }
  if (iequals(text, "all"))
    throw std::invalid_argument{"would keep only a cookie of that name; write all without a list"};
  return text;
}

std::string parse_parameter_glob(const std::string& text) {
  if (escape_control_characters(text) != text || text.find_first_of("=&, ") != std::string::npos) {
    throw std::invalid_argument{"must be one parameter's name or a glob such as utm_*, without a value"};
  }
  if (iequals(text, "true") || iequals(text, "false")) {
    throw_with_value(text, "is no parameter's name: list some, or write [\"*\"] to ignore all");
  }
  return text;
}

Type<std::vector<std::string>> names(std::string (*parse)(const std::string&)) {
  return list_of(scalar<std::string>(parse));
}

// Here an empty list removes every cookie, so a missing value must not be read as an empty list.
Type<std::vector<std::string>> cookie_names() {
  auto type = names(parse_cookie_name);
  type.read = [read = type.read](const Node& node, std::vector<std::string>& cookies, Reader& reader) {
    if (node.kind == Node::Kind::list || reader.read_text(node)) read(node, cookies, reader);
  };
  return type;
}

}  // namespace

Type<std::vector<std::string>> methods_type() {
  auto type =
      list_of(choice<std::string>({{"GET", "GET"}, {"HEAD", "HEAD"}, {"POST", "POST"}, {"QUERY", "QUERY"}}));
  type.read = [read = type.read](const Node& node, std::vector<std::string>& methods, Reader& reader) {
    std::vector<std::string> listed;
    read(node, listed, reader);
    methods = {"POST", "QUERY"};
    std::erase_if(methods, [&](const auto& method) { return !std::ranges::contains(listed, method); });
  };
  return type;
}

Type<policy::KeySettings> key_type() {
  using S = policy::KeySettings;
  return section<S>({
      field("headers", &S::headers, names(parse_header_name)),
      field("ignore_headers", &S::ignore_headers, names(parse_ignored_header)),
      field("credentials", &S::credentials, names(parse_header_pattern)),
      field("cookies", &S::cookies, optional_of(cookie_names(), {"all"})),
      field("ignore_query", &S::ignore_query, names(parse_parameter_glob)),
      field("sort_query", &S::sort_query, boolean()),
      field("version", &S::version, label()),
  });
}

}  // namespace herdgate::config
