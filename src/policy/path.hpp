#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <string_view>

namespace herdgate::policy {

using Segments = boost::container::small_vector<std::string_view, 12>;

// A request's path as decoded segments. A final slash is a last, empty segment.
class Path {
 public:
  explicit Path(std::string_view target);
  Path(const Path&) = delete;
  Path& operator=(const Path&) = delete;

  const Segments& segments() const { return segments_; }
  // Whether origins may disagree on what it names: dot segments, `//`, `;`, an encoded slash and the like.
  bool is_ambiguous() const { return is_ambiguous_; }
  // Returns the segments as the most lenient origin would normalise them.
  Segments resolve_segments() const;

 private:
  std::string decoded_;
  Segments segments_;
  bool is_ambiguous_ = false;
};

}  // namespace herdgate::policy
