// libFuzzer's entry points. It leaves arguments that start with two dashes to us: `--target=NAME`.
#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "fuzz/targets.hpp"

namespace {

const herdgate::fuzz::Target* selected_target = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** values) {
  const std::span arguments{*values, static_cast<std::size_t>(*count)};
  for (const auto& target : herdgate::fuzz::targets) {
    if (std::ranges::contains(arguments, "--target=" + std::string{target.name})) selected_target = &target;
  }
  if (selected_target == nullptr)
    throw std::invalid_argument{"give --target=NAME, with a directory's name in tests/fuzz/corpus"};
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  selected_target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)

namespace herdgate {

// See base/assert.hpp.
extern const bool are_assertions_enabled = true;

}  // namespace herdgate
