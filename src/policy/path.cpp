#include "policy/path.hpp"

#include <boost/url/pct_string_view.hpp>

#include "base/text.hpp"
#include "http/target.hpp"

namespace herdgate::policy {

Path::Path(std::string_view target) {
  auto path = http::get_path(target);
  if (path.starts_with('/')) path.remove_prefix(1);
  for (bool last = false; !last;) {
    last = !path.contains('/');
    auto segment = take_until(path, '/');
    if (segment.contains('%')) {
      if (const auto encoded = boost::urls::make_pct_string_view({segment.data(), segment.size()})) {
        decoded_.reserve(target.size());  // Earlier segments point into it.
        const auto start = decoded_.size();
        decoded_ += encoded->decode();
        segment = std::string_view{decoded_}.substr(start);
      } else {
        is_ambiguous_ = true;
      }
    }
    static constexpr CharacterSet special{std::string_view{"/\\;\0", 4}};
    if (segment == "." || segment == ".." || (segment.empty() && !last) || special.has_any(segment))
      is_ambiguous_ = true;
    segments_.push_back(segment);
  }
}

Segments Path::resolve_segments() const {
  Segments resolved;
  for (auto remaining : segments_) {
    while (!remaining.empty()) {
      const auto end = std::min(remaining.find_first_of("/\\"), remaining.size());
      const auto segment = split_once(split_once(remaining.substr(0, end), ';').first, '\0').first;
      remaining.remove_prefix(std::min(end + 1, remaining.size()));
      if (segment == "..") {
        if (!resolved.empty()) resolved.pop_back();
      } else if (!segment.empty() && segment != ".") {
        resolved.push_back(segment);
      }
    }
  }
  return resolved;
}

}  // namespace herdgate::policy
