#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"
#include "http/head.hpp"

namespace herdgate::policy {

struct Request;

// Identifies one of a key's responses: a digest of the selector and the selected header values.
using Variant = Digest;

// The names of a request's selected headers with a short hash of each value: enough to say which
// header made two requests differ, and never enough to recover a credential.
using HeaderDigests = std::string;

class Selector;
using SelectorPtr = boost::intrusive_ptr<const Selector>;

// The request headers that must be equal for two requests to receive the same response.
class Selector final : public boost::intrusive_ref_counter<Selector> {
 public:
  // Which headers select, beside those that are named and those of HeaderKind::always_selected.
  enum class Scope : char {
    none = 'n',
    credentials = 'c',  // Credentials and identity headers. For a request with a credential, as the next.
    all_but_unkeyed = 'a',
  };

  Selector(Scope scope, std::vector<std::string> names);

  // The inverse of `text()`. Returns null if `text` is malformed.
  static SelectorPtr parse(std::string_view text);

  Scope scope() const { return scope_; }
  const std::vector<std::string>& names() const { return names_; }
  // Equal for equal selectors, on every replica.
  const std::string& text() const { return text_; }
  bool operator==(const Selector& other) const { return this == &other || text_ == other.text_; }

  // Whether requests with equal variants under this selector also have equal variants under `other`.
  bool refines(const Selector& other) const;
  // The coarsest selector that refines both this one and that of `scope` and the lower-case `names`.
  SelectorPtr merge(Scope scope, std::vector<std::string> names) const;

  // Whether a header of that name would select, if `request` had it.
  bool selects(const http::Field& field, const Request& request) const;
  Variant compute_variant(const Request& request) const;
  HeaderDigests compute_header_digests(const Request& request) const;

 private:
  bool selects_nothing(const Request& request) const;
  // Appends `name:value\n` for each selected header, in a form that equivalent requests share.
  void write_selected(const Request& request, std::string& out) const;

  Scope scope_;
  std::vector<std::string> names_;  // Lower case, sorted.
  std::string text_;
  Variant plain_;  // The variant of a request that has no selected header.
};

// Returns a name that `narrower` has and `selector` lacks, or an empty string.
std::string find_added_name(const Selector& selector, const Selector& narrower);

// Returns the name of a header on which the HeaderDigests `a` and `b` differ, or an empty string. A
// credential takes precedence, since it makes other headers select.
std::string find_splitting_header(std::string_view a, std::string_view b);

}  // namespace herdgate::policy
