#include "config/file.hpp"

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "base/units.hpp"
#include "config/settings.hpp"

namespace herdgate::config {

std::string read_small_file(const std::string& name) {
  constexpr std::size_t limit = mib;
  std::ifstream input{name, std::ios::binary};
  std::string text(limit + 1, '\0');
  if (input) input.read(text.data(), std::ssize(text));
  if (input.fail() && !input.eof()) {
    throw std::invalid_argument{"cannot be read: " + std::generic_category().message(errno)};
  }
  text.resize(input.gcount());
  if (text.size() > limit) throw std::invalid_argument{"is larger than " + format_size(limit)};
  return text;
}

}  // namespace herdgate::config
