// The headers that identify the client and the requested site to the origin.
#pragma once

#include <string>

#include "http/head.hpp"

namespace herdgate::policy {

// The other end of a client's connection.
struct Peer {
  std::string_view address;  // Empty on a Unix socket.
  bool is_trusted = false;
  bool is_secure = false;
};

// Adds this hop. Returns whether forwarding headers from an untrusted peer were replaced.
bool add_forwarding_headers(http::Head& request, const Peer& peer);

// Removes the client's host from all headers, and sets Host to `origin_host`.
void replace_client_host(http::Head& request, std::string_view origin_host);

// Returns Forwarded without `for` and `by`: the parameters that can affect a response.
std::string get_forwarded_site(const http::Head& request);

}  // namespace herdgate::policy
