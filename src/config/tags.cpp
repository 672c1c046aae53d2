#include "config/tags.hpp"

#include "config/values.hpp"

namespace herdgate::config {
namespace {

// The tag's `{name}`s, with their braces.
std::vector<std::string> get_tag_parameters(const std::string& tag) {
  std::vector<std::string> parameters;
  for (auto open = tag.find_first_of("{}"); open != std::string::npos;) {
    const auto close = tag.find_first_of("{}", open + 1);
    if (tag[open] != '{' || close == std::string::npos || tag[close] != '}') {
      throw_with_value(tag, "has an unmatched brace: write a parameter as in account:{id}");
    }
    parameters.push_back(tag.substr(open, close - open + 1));
    open = tag.find_first_of("{}", close + 1);
  }
  return parameters;
}

// `path` is null if it was invalid, so that its parameters are unknown.
Type<std::string> tag_type(const std::string* path) {
  return scalar<std::string>([path](const std::string& tag) {
    if (escape_control_characters(tag) != tag || tag.find_first_of(" \t,") != std::string::npos) {
      throw_with_value(tag, "has white space or a comma, which separate tags; list each tag on its own");
    }
    for (const auto& parameter : get_tag_parameters(tag)) {
      if (path == nullptr || path->contains(parameter)) continue;
      throw_with_value(tag, "uses " + parameter +
                                (path->empty() ? ", but only a route with a path has parameters"
                                               : ", which is not a parameter of the path " + *path));
    }
    return tag;
  });
}

}  // namespace

Type<policy::RouteSettings> tags_type(std::vector<std::string> policy::RouteSettings::* pointer) {
  auto type = member(pointer, list_of(tag_type(nullptr)));
  type.read = [pointer](const Node& node, policy::RouteSettings& route, Reader& reader) {
    const bool is_path_refused = reader.has_problem_at(node.key.substr(0, node.key.rfind('.')) + ".path");
    list_of(tag_type(is_path_refused ? nullptr : &route.path)).read(node, route.*pointer, reader);
  };
  return type;
}

}  // namespace herdgate::config
