#pragma once

#include <string>

#include "http/cache_control.hpp"
#include "http/head.hpp"
#include "policy/key.hpp"
#include "policy/router.hpp"

namespace herdgate::policy {

enum class RequestClass {
  read,    // Goes through the cache.
  bypass,  // A read that bypasses the cache.
  other,   // A safe method that is not cached, such as OPTIONS.
  write,
};

// Call it before the hop-by-hop headers are removed.
bool is_websocket_upgrade(const http::Head& request);

// A client's request, with the headers that are sent to the origin.
struct Request {
  http::Head head;
  std::string host;  // The client's, in lower case.
  const Route* route = nullptr;
  const Route* alternate_route = nullptr;  // For these two, see RouteMatch.
  bool must_bypass = false;
  RequestClass request_class = RequestClass::other;
  std::string public_host;  // For a write: the forwarded host, if it differs from `host`.
  // The remaining members are set only for a read.
  Key key;
  http::CacheControl request_cache_control;  // Empty unless the route obeys clients.
  std::string body;
  std::string original_cookies;  // As the client sent them, if the route withholds any.
  // Headers that a shared fetch carries only if its selector names them. None is a credential.
  http::Head withheld;

  // Sets `route` and `request_class`. `head` must have its forwarding headers and no hop-by-hop headers.
  void select_route(const Router& router, bool has_body, bool is_tunnel);
  // Rewrites a read's `head` for the origin and computes `key`. `body` must be complete.
  void prepare_read();

  // Whether the request is a POST or QUERY, which is a read only through the route's `methods`.
  bool is_keyed_by_body() const { return head.method.front() == 'P' || head.method.front() == 'Q'; }
  bool has_credential() const;
  // Equal for requests with equal credentials.
  Variant get_credential_variant() const;
  // Whether the request is a HEAD or a byte-range request.
  bool is_partial() const;
  // Whether the credentials may be a single-use signature over the method and range.
  bool may_be_signed() const;
};

}  // namespace herdgate::policy
