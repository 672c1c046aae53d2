#include "policy/pattern.hpp"

#include <algorithm>
#include <boost/url/pct_string_view.hpp>
#include <stdexcept>
#include <utility>

#include "base/address.hpp"
#include "base/text.hpp"

namespace herdgate::policy {
namespace {

[[noreturn]] void throw_invalid_pattern(std::string_view pattern, std::string_view reason) {
  throw std::invalid_argument{("\"" + std::string{pattern} + "\" ").append(reason)};
}

bool is_pattern_word(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char c) { return is_alnum(c) || c == '_' || c == '-'; });
}

PathPattern::Segment parse_pattern_segment(std::string_view text, std::string_view pattern) {
  if (text.starts_with('{') && text.ends_with('}')) {
    const auto name = text.substr(1, text.size() - 2);
    if (is_pattern_word(name)) return {std::string{name}, true};
  }
  if (text.starts_with(':') || (text.starts_with('[') && text.ends_with(']')) ||
      text.find_first_of("{}<>") != std::string_view::npos) {
    throw_invalid_pattern(pattern,
                          "has a malformed parameter: write a whole segment as {name}, as in /users/{id}");
  }
  if (text.contains('*')) {
    throw_invalid_pattern(
        pattern, "may have * only as its whole last segment, as in /files/*; {name} is any one segment");
  }
  const auto encoded = boost::urls::make_pct_string_view(text);
  if (!encoded)
    throw_invalid_pattern(pattern, "has a % without two hexadecimal digits: write a percent sign as %25");
  auto literal = encoded->decode();
  if (literal == "." || literal == ".." || literal.find_first_of("/\\;") != std::string::npos ||
      escape_control_characters(literal) != literal) {
    throw_invalid_pattern(pattern,
                          "has a dot segment, an encoded slash, a backslash, a semicolon or a control "
                          "character: write the plain path");
  }
  return {std::move(literal), false};
}

// The host without a final dot, and the port with its colon.
std::pair<std::string_view, std::string_view> split_pattern_host(std::string_view authority) {
  const auto colon = authority.find(':', authority.starts_with('[') ? authority.find(']') : 0);
  auto host = authority.substr(0, colon);
  const auto port = authority.substr(host.size());
  if (host.ends_with('.')) host.remove_suffix(1);
  return {host, port};
}

bool is_pattern_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    return host.contains(':') && parse_ip(host.substr(1, host.size() - 2));
  }
  if (host.ends_with('.')) return false;
  do {
    if (!is_pattern_word(take_until(host, '.'))) return false;
  } while (!host.empty());
  return true;
}

}  // namespace

PathPattern::PathPattern(std::string_view pattern) {
  auto remaining = pattern.empty() ? "/*" : pattern;
  if (!remaining.starts_with('/'))
    throw_invalid_pattern(pattern, "must start with a slash, as in /users/{id} or /*");
  if (remaining.find_first_of("?#") != std::string_view::npos) {
    throw_invalid_pattern(pattern, "has a query or a fragment: a route matches only the path");
  }
  if (remaining.contains("//")) throw_invalid_pattern(pattern, "has two slashes in a row");
  has_wildcard_ = remaining.ends_with("/*");
  if (has_wildcard_) remaining.remove_suffix(2);
  while (!remaining.empty()) {
    const auto text = split_once(remaining.substr(1), '/').first;
    remaining.remove_prefix(1 + text.size());
    auto segment = parse_pattern_segment(text, pattern);
    if (segment.is_parameter && std::ranges::contains(segments_, segment)) {
      throw_invalid_pattern(pattern, "uses {" + segment.text + "} twice: give each parameter its own name");
    }
    segments_.push_back(std::move(segment));
  }
}

bool PathPattern::covers(const PathPattern& other) const {
  const bool lengths_fit = has_wildcard_ ? other.segments_.size() >= segments_.size()
                                         : !other.has_wildcard_ && other.segments_.size() == segments_.size();
  const auto segment_covers = [](const Segment& mine, const Segment& theirs) {
    return mine.is_parameter ? !theirs.text.empty() : !theirs.is_parameter && mine.text == theirs.text;
  };
  return lengths_fit &&
         std::equal(segments_.begin(), segments_.end(), other.segments_.begin(), segment_covers);
}

PathPattern PathPattern::normalize() const {
  PathPattern loose = *this;
  std::erase_if(loose.segments_, [](const Segment& each) { return each.text.empty(); });
  for (Segment& each : loose.segments_) each.text = to_lower(each.text);
  return loose;
}

HostPattern::HostPattern(std::string_view pattern) {
  if (pattern.empty()) return;
  const auto [host, port] = split_pattern_host(pattern);
  wildcard_ = host.starts_with("*.") && !host.ends_with(']');
  const auto number = port.empty() ? 0 : parse_number<std::uint16_t>(port.substr(1)).value_or(0);
  if (!is_pattern_host(host.substr(wildcard_ ? 2 : 0)) || (!port.empty() && number == 0)) {
    throw_invalid_pattern(
        pattern, "is not a host such as api.example.com, api.example.com:8443, *.example.com or [::1]");
  }
  name_ = to_lower(host.substr(wildcard_ ? 1 : 0));
  if (number != 0) port_ = ":" + std::to_string(number);
}

std::string_view HostPattern::extract_host(std::string_view authority) {
  return split_pattern_host(authority).first;
}

bool HostPattern::matches(std::string_view authority) const {
  if (name_.empty()) return true;
  const auto [host, port] = split_pattern_host(authority);
  // Clients leave a default port out.
  const bool implied = port.empty() && (port_ == ":80" || port_ == ":443");
  if (!port_.empty() && port != port_ && !implied) return false;
  return wildcard_ ? host.size() > name_.size() && host.ends_with(name_) : host == name_;
}

bool HostPattern::covers(const HostPattern& other) const {
  if (name_.empty()) return true;
  if (!port_.empty() && port_ != other.port_) return false;
  return wildcard_ ? other.name_.ends_with(name_) : other.name_ == name_;
}

}  // namespace herdgate::policy
