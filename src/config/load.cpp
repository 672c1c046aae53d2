#include "config/load.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <tuple>

#include "config/file.hpp"
#include "config/rules.hpp"
#include "config/schema.hpp"
#include "config/yaml.hpp"

namespace herdgate::config {
namespace {

std::optional<Node> read_config_file(const std::string& file, Problems& problems) {
  if (file.empty()) {
    problems.push_back({{"--config"}, "", "the file's name is empty"});
    return std::nullopt;
  }
  std::string text;
  try {
    text = read_small_file(file);
  } catch (const std::invalid_argument& error) {
    problems.push_back({{file}, "", error.what()});
    return std::nullopt;
  }
  auto root = parse_yaml(std::move(text), file, problems);
  if (root && root->kind != Node::Kind::map && root->kind != Node::Kind::null) {
    problems.push_back(
        {{file, 1}, "", "expected \"key: value\" lines, such as \"origin: http://127.0.0.1:3000\""});
    return std::nullopt;
  }
  return root;
}

enum class LoadScope { all, admin };

// The file's nodes; an empty node if only flags and variables are used.
std::optional<Node> read_chosen_file(const Sources& sources, LoadScope scope, Problems& problems) {
  if (sources.file) return read_config_file(*sources.file, problems);
  const auto named = sources.variables.find("HERDGATE_CONFIG");
  if (named != sources.variables.end() && !named->second.empty()) {
    return read_config_file(named->second, problems);
  }
  Node without_file;
  overlay_flags(without_file, sources);
  if (without_file.find("origin") != nullptr) return Node{};
  if (std::error_code error; !std::filesystem::exists(sources.default_file, error) && !error) {
    if (scope == LoadScope::admin) return Node{};
    problems.push_back({{sources.default_file},
                        "",
                        "does not exist; name the API with --origin URL, or a file with --config FILE"});
    return std::nullopt;
  }
  return read_config_file(sources.default_file, problems);
}

std::optional<Node> read_sources(const Sources& sources, LoadScope scope, Problems& problems) {
  auto root = read_chosen_file(sources, scope, problems);
  if (!root) return root;
  overlay_flags(*root, sources);
  std::erase_if(root->children, [&](const Node& child) {
    // Keys that start with `x-` only hold anchors.
    return scope == LoadScope::admin ? child.name != "admin" : child.name.starts_with("x-");
  });
  root->assign_keys();
  return root;
}

}  // namespace

Loaded load(const Sources& sources) {
  Loaded loaded;
  const auto root = read_sources(sources, LoadScope::all, loaded.problems);
  if (!root) return loaded;

  Settings settings;
  Reader reader{sources.variables, get_declared_keys(), loaded.problems};
  settings_type().read(*root, settings, reader);
  apply_rules(settings, *root, sources.memory_limit, reader);

  std::ranges::sort(loaded.problems, {}, [](const Problem& each) {
    return std::tie(each.location.source, each.location.line, each.key, each.message);
  });
  if (loaded.problems.empty()) loaded.settings = std::move(settings);
  return loaded;
}

AdminSettings load_admin(const Sources& sources, Problems& problems, bool needs_token) {
  Settings settings;
  Reader reader{sources.variables, get_declared_keys(), problems};
  auto root = read_sources(sources, LoadScope::admin, problems);
  if (!root) return settings.admin;
  for (Node& admin : root->children) {
    std::erase_if(admin.children,
                  [&](const Node& each) { return !needs_token && each.name.starts_with("token"); });
  }
  settings_type().read(*root, settings, reader);
  return settings.admin;
}

std::string print(const Settings& settings) {
  return emit_yaml(settings_type().write(settings));
}

const std::vector<std::string>& get_declared_keys() {
  return settings_type().keys;
}

}  // namespace herdgate::config
