#pragma once

#include <string>

namespace herdgate::config {

// Reads a file of at most 1 MiB. Throws std::invalid_argument with a message that follows the file's name.
std::string read_small_file(const std::string& name);

}  // namespace herdgate::config
