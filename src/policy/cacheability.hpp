// Decides which requests may receive a response, for both waiters and the store.
#pragma once

#include <string_view>

#include "policy/freshness.hpp"
#include "policy/request.hpp"
#include "policy/selector.hpp"

namespace herdgate::policy {

// Named for what the waiters do next.
enum class ResponseClass {
  shareable,       // Waiters that match the selector receive the response.
  unshareable,     // Waiters with the leader's credentials fetch individually.
  client_error,    // A 4xx that the leader's request may have caused: one waiter retries.
  origin_failure,  // No response, a 429 or a 5xx: one waiter retries.
};

enum class UnshareableReason : std::uint8_t {
  none,
  no_store,
  is_private,
  vary_star,
  set_cookie,
  credential,
  partial,
  event_stream,
  no_lifetime,
  authorization,
  status,
  zero_lifetime,
  too_large,  // Only of a marker. The response is shareable, so this has no name and no counter.
};

inline constexpr std::size_t reason_count = std::to_underlying(UnshareableReason::zero_lifetime) + 1;

// As it appears in Cache-Status and in metrics.
std::string_view get_reason_name(UnshareableReason reason);
// `status` for a name that is not known.
UnshareableReason parse_reason(std::string_view name);

struct Cacheability {
  ResponseClass response_class = ResponseClass::unshareable;
  UnshareableReason reason = UnshareableReason::none;
  bool is_storable = false;  // An unshareable response may be stored for each request to revalidate.
  SelectorPtr selector;      // Set if it is shareable or storable.
  Freshness freshness;
};

Cacheability classify_response(const Request& request, const http::Head& response, const Timing& timing);

// State derived from the key's earlier responses.
struct KeyState {
  const Selector& selector;     // The selector under which the fetch was made.
  bool is_scope_known = false;  // That selector's scope is an entry's, and not that of a failed fetch.
  bool replaces_public_entry = false;
};

// Adjusts `cacheability` so that the response neither shadows nor displaces the key's other variants.
Cacheability apply_key_state(Cacheability cacheability, const Request& request, unsigned status,
                             const KeyState& key_state);

// A selector of the response's Vary, if that adds a name to `known` that the key must remember. Else null.
SelectorPtr find_new_vary(const http::Head& response, const Selector& known);

// The names in the response's Vary that `request` has, but that a fetch under `selector` did not carry.
std::vector<std::string> find_withheld_vary(const http::Head& response, const Request& request,
                                            const Selector& selector);

bool is_event_stream(const http::Head& response);

}  // namespace herdgate::policy
