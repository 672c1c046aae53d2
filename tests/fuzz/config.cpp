// Input: a config file. Loading only names certificates and hosts, but it does read secret files.
#include <sys/mman.h>
#include <unistd.h>

#include <optional>

#include "config/load.hpp"
#include "config/yaml.hpp"
#include "fuzz/support.hpp"
#include "fuzz/targets.hpp"

namespace herdgate::fuzz {
namespace {

constexpr std::string_view planted_secret = "Zq7-planted-Xv9";

// An anonymous file, so that a crash leaves nothing on disk.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text) {
    require(write(descriptor_, text.data(), text.size()) == std::ssize(text),
            "a file in memory can be written");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_ = memfd_create("fuzz", MFD_CLOEXEC);
};

bool names_another_file(const config::Node& node) {
  return (node.name.ends_with("_file") && node.text != "${SECRET_FILE}") ||
         std::ranges::any_of(node.children, names_another_file);
}

// Returns nullopt for a config that would read any file other than the test's secret file.
std::optional<config::Loaded> load_confined(std::string_view text) {
  config::Problems ignored;
  const auto root = config::parse_yaml(std::string{text}, "", ignored);
  if (root && names_another_file(*root)) return std::nullopt;
  const MemoryFile file{text};
  const MemoryFile secret{planted_secret};
  return config::load({.file = file.path(), .variables = {{"SECRET_FILE", secret.path()}, {"PORT", "3000"}}});
}

}  // namespace

void config_file(std::string_view input) {
  const auto loaded = load_confined(input);
  if (!loaded) return;
  const auto reveals = [&](std::string_view text) {
    return text.contains(planted_secret) && !input.contains("planted");
  };
  require(loaded->settings.has_value() == loaded->problems.empty(),
          "a config is accepted, or a cause is given");
  for (const auto& problem : loaded->problems)
    require(!problem.message.empty() && !reveals(problem.to_string()),
            "a problem has a message without the secret");
  if (!loaded->settings) return;

  const auto& settings = *loaded->settings;
  const policy::Router router{settings.routes, settings.defaults};
  require(router.match("a.test", "/a/b").route != nullptr, "accepted routes can be used");
  const auto printed = config::print(settings);
  require(!reveals(printed), "a secret is not printed");
  const auto again = load_confined(printed);
  require(again && again->settings, "printed settings load");
  require(config::print(*again->settings) == printed, "printed settings print the same again");
}

}  // namespace herdgate::fuzz
