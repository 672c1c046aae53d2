#pragma once

#include "http/body.hpp"
#include "http/target.hpp"

namespace herdgate::origin {

// A request to an origin. The owner of the fetch keeps everything that this refers to alive.
struct OriginRequest {
  const http::Head* head = nullptr;
  std::string_view method;
  http::Names omitted_fields;  // Of `head`.
  const http::Head* extra_fields = nullptr;
  http::RequestBody* client_body = nullptr;  // Null in a fill, whose response may be shared.
  std::optional<std::string_view> body;      // A read's body, or the buffered start of `client_body`.

  bool is_fill() const { return client_body == nullptr; }
  bool streams_body() const { return client_body != nullptr && client_body->has_content(); }
  // Only a read is safe to send again, and only if its whole body is buffered.
  bool is_retryable() const { return (is_fill() || http::is_safe_method(method)) && !streams_body(); }
};

}  // namespace herdgate::origin
