#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzz/targets.hpp"

namespace herdgate::fuzz {

TEST_CASE("every input of the fuzzers' corpus keeps its target's properties") {
  for (const Target& target : targets) {
    const auto directory = std::filesystem::path{__FILE__}.parent_path() / "corpus" / target.name;
    REQUIRE_FALSE(std::filesystem::is_empty(directory));
    for (const auto& file : std::filesystem::directory_iterator{directory}) {
      std::ostringstream input;
      input << std::ifstream{file.path(), std::ios::binary}.rdbuf();
      INFO(file.path().string());
      CHECK_NOTHROW(target.run(input.view()));
    }
  }
}

}  // namespace herdgate::fuzz
