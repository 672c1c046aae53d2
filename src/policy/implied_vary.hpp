// Origins often omit a header from Vary, or name it on only some of a URL's responses. These rules find
// such headers from what the request and the response show.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/request.hpp"

namespace herdgate::policy {

// The headers that must select for a new response to `request`, beside those of its Vary and its scope.
std::vector<std::string> find_implied_vary(const http::Head& response, const Request& request,
                                           const Selector& selector);

// Null if a stored response may serve `request`, whose variant under `selector` it has. Otherwise the
// selector under which the request must fetch its own. `stored_head` is the serialised header section.
// `key_selectors` are those of the key's other responses, as far as they are known.
SelectorPtr find_narrower_selector(std::string_view stored_head, const Selector& selector,
                                   const Request& request,
                                   std::span<const Selector* const> key_selectors = {});

}  // namespace herdgate::policy
