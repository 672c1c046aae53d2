// Loads settings from real files.
#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "config/load.hpp"

namespace herdgate::config::testing {

inline const std::string with_origin = "origin: http://127.0.0.1:3000\n";

class TemporaryDirectory {
 public:
  TemporaryDirectory() { std::filesystem::create_directories(path_); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  std::string write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream{path_ / name, std::ios::binary} << text;
    return path_ / name;
  }

 private:
  static inline int count = 0;
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() /
      ("herdgate-config-" + std::to_string(getpid()) + "-" + std::to_string(count++));
};

inline std::filesystem::path project_path(const std::string& name) {
  return std::filesystem::path{__FILE__}.parent_path() / "../../.." / name;
}

inline std::string project_file(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream{project_path(name)}.rdbuf();
  REQUIRE_FALSE(text.str().empty());
  return text.str();
}

// Problems name the file `f`.
inline Loaded load_text(const std::string& yaml, Sources sources = {}) {
  const TemporaryDirectory directory;
  sources.file = directory.write("f", yaml);
  auto loaded = load(sources);
  for (auto& problem : loaded.problems) {
    if (problem.location.source == sources.file) problem.location.source = "f";
  }
  return loaded;
}

inline std::string format_problems(const Problems& problems) {
  std::string out;
  for (const auto& problem : problems) out += problem.to_string() + "\n";
  return out;
}

// Also checks that what `check --print` shows loads, and prints the same again.
inline Settings accepted(const std::string& yaml, const Sources& sources = {}) {
  const auto loaded = load_text(yaml, sources);
  REQUIRE(format_problems(loaded.problems) == std::string{});
  const auto printed = print(loaded.settings.value());
  const auto again = load_text(printed);
  REQUIRE(format_problems(again.problems) == std::string{});
  CHECK(print(again.settings.value()) == printed);
  return *loaded.settings;
}

// There is exactly one problem, and its line holds `expected`.
inline void check_refused(const std::string& yaml, const std::string& expected, const Sources& sources = {}) {
  const auto loaded = load_text(yaml, sources);
  const auto lines = format_problems(loaded.problems);
  INFO("expected ", expected, "\ngot ", lines);
  CHECK_FALSE(loaded.settings);
  CHECK(loaded.problems.size() == 1);
  CHECK(lines.contains(expected));
}

}  // namespace herdgate::config::testing
