// Why a request header splits a key, and which setting prevents that. The log and `explain` report it.
#pragma once

#include <string_view>

#include "policy/route.hpp"

namespace herdgate::policy {

enum class SplitCause {
  key_setting,      // `key.headers`, or `key.cookies` under `share: everyone`.
  credential,       // Only `share: everyone` overrides it.
  vary,             // No setting overrides it.
  negotiation,      // The origin's Vary, or else a rule that `key.ignore_headers` overrides.
  always_selected,  // `key.ignore_headers` withholds it from the origin.
  scope,            // `key.ignore_headers` overrides it.
};

// `selector` is that of the key's responses, if it is known.
SplitCause find_split_cause(std::string_view header, const Route& route, const Selector* selector);

std::string_view describe_remedy(SplitCause cause);

}  // namespace herdgate::policy
