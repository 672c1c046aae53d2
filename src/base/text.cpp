#include "base/text.hpp"

#include <format>

namespace herdgate {

void append_lower(std::string& out, std::string_view text) {
  const auto start = static_cast<std::ptrdiff_t>(out.size());
  out.append(text);
  std::transform(out.begin() + start, out.end(), out.begin() + start, lower);
}

std::string to_lower(std::string_view text) {
  std::string out;
  append_lower(out, text);
  return out;
}

std::string escape_control_characters(std::string_view text) {
  std::string out;
  for (const unsigned char byte : text) {
    out += byte < 0x20 || byte == 0x7f ? std::format("\\x{:02x}", byte)
                                       : std::string(1, static_cast<char>(byte));
  }
  return out;
}

std::string percent_encode(std::string_view text, bool (*must_encode)(unsigned char byte)) {
  std::string out;
  for (const unsigned char byte : text) {
    out += must_encode(byte) ? std::format("%{:02X}", byte) : std::string(1, static_cast<char>(byte));
  }
  return out;
}

}  // namespace herdgate
