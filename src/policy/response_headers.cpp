#include "policy/response_headers.hpp"

#include <array>

#include "policy/header_table.hpp"
#include "policy/headers.hpp"

namespace herdgate::policy {
namespace {

enum class ResponseHeaderKind : std::uint8_t { shared, leader_only, credential };

// The first match wins.
constexpr auto response_header_rules = std::to_array<HeaderRule<ResponseHeaderKind>>({
    {ResponseHeaderKind::shared,
     "access-control-* www-authenticate *author *authors *author-* *authority *oauth-scopes set-cookie2"},
    {ResponseHeaderKind::leader_only,
     "*ratelimit* *rate-limit* server-timing traceresponse x-debug-token* x-amz-id-2"},
    {ResponseHeaderKind::credential,
     "*auth* *csrf* *xsrf* *session* *jwt* *secret* *passw* *credential* *cookie* *access-token "
     "*refresh-token"},
    {ResponseHeaderKind::leader_only, request_id_patterns},
    // Pagination cursors and usage counts
    {ResponseHeaderKind::shared,
     "*cursor* *continu* *paging* *pagination* *page-token *pagetoken *next-token *nexttoken *prev-token "
     "*previous-token *scroll-token *sync-token *resumption-token *tokens *token-count *token-usage"},
    {ResponseHeaderKind::credential,
     "*token* *nonce* *ticket *api-key *apikey *access-key *private-key *user-key *client-key *bearer* "
     "*sessid* *cart-* *basket-* *guest-* *visitor-* *anonymous-id *device-id *-sid sid"},
});

// A header that matches a credential pattern and one of these describes a credential, and is none.
constexpr auto credential_metadata_rules = std::to_array<HeaderRule<ResponseHeaderKind>>({
    {ResponseHeaderKind::leader_only,
     "*-mode *-type *-method *-provider *-status *-required *-version *-count *-total *-timeout *-ttl "
     "*-expires* *-expiry *-expiration *-client-id"},
});

ResponseHeaderKind classify_response_header(const http::Field& field, const KeySettings& key) {
  if (field.id != http::Name::other && field.id != http::Name::authorization)
    return ResponseHeaderKind::shared;
  thread_local HeaderTable<ResponseHeaderKind> table{response_header_rules, ResponseHeaderKind::shared};
  thread_local HeaderTable<ResponseHeaderKind> metadata_table{credential_metadata_rules,
                                                              ResponseHeaderKind::credential};
  // Only whole names: a pattern was written for requests, and may match unrelated response headers.
  if (contains_header(key.credentials, field.name)) return ResponseHeaderKind::credential;
  const auto kind = table.classify(field.name);
  return kind == ResponseHeaderKind::credential ? metadata_table.classify(field.name) : kind;
}

bool is_echo(const http::Field& field, const http::Field& sent) {
  return sent.value == field.value && is_same_header(sent.name, field.name);
}

// With or without a scheme such as `Bearer`. A shorter value could match by chance.
bool repeats_credential(const http::Field& field, std::string_view credential) {
  constexpr std::size_t min_secret_size = 8;
  return field.value.size() >= min_secret_size &&
         (field.value == credential || field.value == split_once(credential, ' ').second);
}

}  // namespace

std::string_view find_issued_credential(const http::Head& response, const Request& request) {
  for (const http::Field field : response) {
    if (field.value.empty() ||
        classify_response_header(field, request.route->settings.key) != ResponseHeaderKind::credential) {
      continue;
    }
    bool was_sent = false;
    for (const http::Field sent : request.head) was_sent = was_sent || is_echo(field, sent);
    if (!was_sent) return field.name;
  }
  return {};
}

bool is_for_leader_only(const http::Field& field, const Request& request, const Selector& selector) {
  const KeySettings& key = request.route->settings.key;
  if (classify_response_header(field, key) != ResponseHeaderKind::shared) return true;
  if (field.id != http::Name::other) return false;
  for (const http::Field sent : request.head) {
    if (!sent.value.ends_with(field.value)) continue;
    const auto kind = classify_header(sent, key);
    const bool describes_client =
        kind == HeaderKind::credential || kind == HeaderKind::identity || kind == HeaderKind::unkeyed;
    const bool is_repeated =
        is_echo(field, sent) || (kind == HeaderKind::credential && repeats_credential(field, sent.value));
    // If the header selects, every recipient of the response has sent the same value.
    if (describes_client && is_repeated && !selector.selects(sent, request)) return true;
  }
  return false;
}

}  // namespace herdgate::policy
