#include "config/values.hpp"

namespace herdgate::config {

void throw_with_value(const std::string& text, const std::string& reason) {
  throw std::invalid_argument{"\"" + text + "\" " + reason};
}

void throw_invalid_value(const std::string& text, const std::string& reason) {
  if (!text.empty() && text.find_first_of("@?") == std::string::npos) throw_with_value(text, reason);
  throw std::invalid_argument{"the value " + reason};
}

Type<bool> boolean() {
  return choice<bool>(
      {{"true", true}, {"false", false}, {"yes", true}, {"no", false}, {"on", true}, {"off", false}});
}

Type<Duration> duration() {
  const auto parse = [](const std::string& text) {
    if (text.starts_with('-')) throw_invalid_value(text, "must not be negative");
    return parse_duration(text);
  };
  return scalar<Duration>(parse, format_duration);
}

Type<Duration> positive_duration(const std::string& reason, Duration maximum) {
  const auto parse = [=](const std::string& text) {
    const auto value = text.starts_with('-') ? Duration{} : parse_duration(text);
    if (value == Duration{}) throw_invalid_value(text, "must be positive, or " + reason);
    if (value > maximum) throw_invalid_value(text, "must be at most " + format_duration(maximum));
    return value;
  };
  return scalar<Duration>(parse, format_duration);
}

Type<Duration> timeout() {
  return positive_duration("it would expire at once");
}

Type<std::size_t> byte_size(std::size_t minimum, std::size_t maximum) {
  const auto parse = [=](const std::string& text) {
    const auto value = parse_size(text);
    if (value < minimum || value > maximum) {
      throw_invalid_value(text, "must be from " + format_size(minimum) + " to " + format_size(maximum));
    }
    return value;
  };
  return scalar<std::size_t>(parse, format_size);
}

Type<std::string> label() {
  return scalar<std::string>([](const std::string& text) {
    if (escape_control_characters(text) != text) throw_invalid_value(text, "has a control character");
    return text;
  });
}

Type<unsigned> file_mode() {
  const auto parse = [](const std::string& text) {
    const auto digits = std::string_view{text}.substr(istarts_with(text, "0o") ? 2 : 0);
    const auto mode = parse_number<unsigned>(digits, 8);
    if (!mode || *mode > 0777) throw_invalid_value(text, "is not an octal mode such as 0660");
    return *mode;
  };
  return scalar<unsigned>(parse, [](unsigned mode) { return std::format("0{:o}", mode); });
}

Type<Cidr> cidr() {
  const auto parse = [](const std::string& text) {
    if (const auto network = Cidr::parse(text)) return *network;
    throw_invalid_value(text, "is not an IP address or a network such as 10.0.0.0/8 or fd00::/8");
  };
  return scalar<Cidr>(parse, &Cidr::to_string);
}

}  // namespace herdgate::config
