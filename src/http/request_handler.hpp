#pragma once

#include "base/time.hpp"
#include "http/client_stream.hpp"
#include "http/problem.hpp"

namespace herdgate::http {

// Produces the response to one request at a time, in any client protocol. A stream borrows a handler only
// while it has a request, so an idle connection holds little memory and a request allocates none.
class RequestHandler {
 public:
  virtual ~RequestHandler() = default;

  // The storage into which the stream parses the next request's headers.
  virtual Head& get_request_head() = 0;
  // Starts a request whose headers are valid. `stream` and `body` stay valid until `reset`.
  virtual void start(ClientStream& stream, RequestBody& body, TimePoint now) = 0;
  // Called at each wake-up until the response has started.
  virtual void advance(TimePoint now) = 0;
  // Responds with `problem` to a request that is malformed or too slow, before or after `start`.
  virtual void reject(ClientStream& stream, const Problem& problem) = 0;
  // Releases all state of the request, before the handler returns to its pool.
  virtual void reset() = 0;

  // When `advance` must be called even without a wake-up.
  virtual TimePoint get_deadline() const { return never; }
  // Whether `advance` must be called until the response starts, although the client has disconnected.
  virtual bool must_finish() const { return false; }
  // Called at each wake-up after the response was written, until it returns false.
  virtual bool continue_upload() { return false; }
  // The request bytes that rejecting the request would free.
  virtual std::size_t get_buffered_bytes() const { return 0; }
  // Whether the client's transfer rate holds an origin connection for which other requests are queued.
  virtual bool blocks_origin_queue() const { return false; }
};

}  // namespace herdgate::http
