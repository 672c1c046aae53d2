// The first stages of a request, which the proxy and `explain` share.
#pragma once

#include "policy/forwarding.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {

// Removes the hop-by-hop headers, adds the forwarding headers, selects the route and classifies the request.
// Returns whether the forwarding headers of an untrusted peer were replaced.
inline bool prepare_request(Request& request, const Router& router, const Peer& peer, bool has_body) {
  const bool is_tunnel = !has_body && is_websocket_upgrade(request.head);
  request.head.remove_hop_by_hop();
  const bool were_replaced = add_forwarding_headers(request.head, peer);
  request.select_route(router, has_body, is_tunnel);
  if (is_tunnel) {
    request.head.add(http::Name::connection, "upgrade");
    request.head.add(http::Name::upgrade, "websocket");
  }
  return were_replaced;
}

}  // namespace herdgate::policy
