#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "config/sources.hpp"

namespace herdgate::config {
namespace {

constexpr auto flag_table = std::to_array<Flag>({
    {"origin", "origin.url", "URL", "The API: http[s]://host[:port] or unix:/path"},
    {"listen", "listen", "ADDR",
     "Where clients connect: host:port, :port or unix:/path; commas separate several"},
    {"admin", "admin.listen", "ADDR|off", "Where the admin API listens"},
    {"ttl", "defaults.ttl", "DURATION",
     "Lifetime of a response for which the origin states none, such as 20s"},
    {"share", "defaults.share", "WHO", "Who may share a response: auto, per_user or everyone"},
    {"redis", "redis.url", "URL",
     "The Redis that replicas share: redis[s]://[user:password@]host[:port][/db] or unix:/path"},
    {"namespace", "redis.namespace", "NAME", "This API's name in Redis; required with --redis"},
    {"trusted-proxies", "trusted_proxies", "CIDRS",
     "Networks whose forwarding headers are trusted, comma-separated"},
    {"threads", "threads", "N|auto", "Worker threads"},
    {"log-level", "log.level", "LEVEL", "debug, info, warn, error or off"},
});

void set_at_path(Node& node, std::string_view path, const std::string& text, const SourceLocation& location) {
  if (path.empty()) {
    node = {
        .kind = Node::Kind::scalar, .text = text, .name = node.name, .location = location, .literal = true};
    return;
  }
  if (node.kind == Node::Kind::list) return;  // Reading reports it.
  node.kind = Node::Kind::map;                // The flag replaces a short form.
  const auto name = take_until(path, '.');
  const auto child = std::ranges::find(node.children, name, &Node::name);
  set_at_path(child != node.children.end()
                  ? *child
                  : node.children.emplace_back(Node{.name = std::string{name}, .location = location}),
              path, text, location);
}

// `redis: URL` becomes `redis: {url: URL}`, so that another source can add to it.
void expand_short_form(Node& root, std::string_view key, std::string_view first_key) {
  const auto found = std::ranges::find(root.children, key, &Node::name);
  if (found == root.children.end() || found->kind != Node::Kind::scalar) return;
  auto value = *found;
  value.name = first_key;
  found->kind = Node::Kind::map;
  found->children.push_back(std::move(value));
}

// It has no flag, since every user of a machine can read a process's arguments.
void overlay_admin_token(Node& root, const Variables& variables) {
  const auto token = variables.find("HERDGATE_ADMIN_TOKEN");
  if (token == variables.end() || token->second.empty()) return;
  expand_short_form(root, "admin", "listen");
  set_at_path(root, "admin.token", token->second, {token->first});
  std::erase_if(std::ranges::find(root.children, "admin", &Node::name)->children,
                [](const Node& child) { return child.name == "token_file"; });
}

}  // namespace

std::string Flag::get_variable_name() const {
  std::string out = "HERDGATE_";
  for (const char c : name) out += c == '-' ? '_' : static_cast<char>(c - 'a' + 'A');
  return out;
}

std::span<const Flag> get_flags() {
  return flag_table;
}

std::vector<std::string> find_variable_warnings(const Variables& variables) {
  std::vector<std::string> known{"HERDGATE_CONFIG", "HERDGATE_ADMIN_TOKEN", "HERDGATE_DEFAULT_LISTEN"};
  for (const auto& flag : get_flags()) known.push_back(flag.get_variable_name());
  std::vector<std::string> warnings;
  for (const auto& [name, value] : variables) {
    // Kubernetes makes these for each service whose name begins with herdgate.
    const bool is_of_a_service =
        name.contains("_SERVICE_") || name.contains("_PORT_") || value.starts_with("tcp://");
    if (!name.starts_with("HERDGATE_") || value.empty() || is_of_a_service ||
        std::ranges::contains(known, name))
      continue;
    warnings.push_back(
        escape_control_characters(name) +
        " is none of herdgate's variables, and sets nothing unless the file uses it; see --help");
  }
  return warnings;
}

void overlay_flags(Node& root, const Sources& sources) {
  expand_short_form(root, "redis", "url");
  overlay_admin_token(root, sources.variables);
  for (const auto& flag : get_flags()) {
    const auto given = sources.flags.find(flag.name);
    const auto variable = sources.variables.find(flag.get_variable_name());
    if (given != sources.flags.end()) {
      set_at_path(root, flag.key, given->second, {"--" + given->first});
    } else if (variable != sources.variables.end() && !variable->second.empty()) {
      set_at_path(root, flag.key, variable->second, {variable->first});
    }
  }
  // A container image's default, which a mounted file must be able to override.
  const auto fallback = sources.variables.find("HERDGATE_DEFAULT_LISTEN");
  if (fallback != sources.variables.end() && !fallback->second.empty() && root.find("listen") == nullptr) {
    set_at_path(root, "listen", fallback->second, {fallback->first});
  }
}

}  // namespace herdgate::config
