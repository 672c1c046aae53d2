#include "policy/split_cause.hpp"

#include <utility>

#include "policy/header_patterns.hpp"
#include "policy/headers.hpp"

namespace herdgate::policy {

SplitCause find_split_cause(std::string_view header, const Route& route, const Selector* selector) {
  if (contains_header(route.key_headers, header)) return SplitCause::key_setting;
  const auto kind = classify_header(make_field(header), route.settings.key);
  if (kind == HeaderKind::credential) return SplitCause::credential;
  if (selector != nullptr && contains_header(selector->names(), header)) {
    const bool may_be_implied = kind == HeaderKind::negotiation && header != "accept-encoding";
    return may_be_implied ? SplitCause::negotiation : SplitCause::vary;
  }
  return kind == HeaderKind::always_selected ? SplitCause::always_selected : SplitCause::scope;
}

std::string_view describe_remedy(SplitCause cause) {
  switch (cause) {
    case SplitCause::key_setting: return "the route's key settings name it";
    case SplitCause::credential: return "it is a credential, which only share: everyone lifts";
    case SplitCause::vary: return "the origin's Vary names it, which no setting lifts";
    case SplitCause::negotiation: return "key.ignore_headers lifts that, unless the origin's Vary names it";
    case SplitCause::always_selected:
      return "if the origin does not need it, name it in key.ignore_headers, which removes it from cached "
             "reads";
    case SplitCause::scope: return "if responses never depend on it, add it to key.ignore_headers";
  }
  std::unreachable();
}

}  // namespace herdgate::policy
