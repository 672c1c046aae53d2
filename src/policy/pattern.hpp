#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace herdgate::policy {

// `/accounts/{id}/*`: `{name}` matches one non-empty segment, and a final `/*` zero or more segments. Literal
// segments are percent-decoded. A final slash is a last, empty segment. The empty pattern is `/*`.
class PathPattern {
 public:
  struct Segment {
    std::string text;  // The literal, or the parameter's name.
    bool is_parameter = false;

    bool operator==(const Segment&) const = default;
  };

  // Throws std::invalid_argument, saying what is wrong and how to write it.
  explicit PathPattern(std::string_view pattern);

  const std::vector<Segment>& segments() const { return segments_; }
  bool has_wildcard() const { return has_wildcard_; }
  // Whether this matches every path that `other` matches.
  bool covers(const PathPattern& other) const;
  // Without letter case or a final slash, as the router first sees it.
  PathPattern normalize() const;

 private:
  std::vector<Segment> segments_;
  bool has_wildcard_ = false;
};

// `api.example.com` (on any port), `api.example.com:8443`, `*.example.com` or `[::1]`, in any letter case.
// The empty pattern matches every host.
class HostPattern {
 public:
  // Throws std::invalid_argument, saying what is wrong and how to write it.
  explicit HostPattern(std::string_view pattern);

  // `authority` is a lower-case `host` or `host:port`. A final dot on the host is ignored.
  bool matches(std::string_view authority) const;
  // Whether this matches every host that `other` matches.
  bool covers(const HostPattern& other) const;
  // In lower case, without the port. For a wildcard, from the first dot on. Empty if it matches every host.
  const std::string& get_name() const { return name_; }
  // The part of `authority` that is compared with a name: no port, and no final dot.
  static std::string_view extract_host(std::string_view authority);

 private:
  std::string name_;
  std::string port_;
  bool wildcard_ = false;
};

}  // namespace herdgate::policy
