#pragma once

#include "http/client_stream.hpp"
#include "http1/message_writer.hpp"

namespace herdgate::http1 {

// Frames one response for the HTTP/1.x client that sent the request.
class ResponseWriter {
 public:
  void prepare(const http::Head& request, bool may_keep_alive);
  // Clears all state, so that the next connection to use this object cannot observe it.
  void reset();
  // Before `start`: closes the connection after this response.
  void disable_keep_alive() { keeps_alive_ = false; }

  void write_informational(const http::Head& head);
  void start(const http::ResponseHead& head, std::optional<std::uint64_t> length, http::BodySource& body);

  MessageWriter& writer() { return writer_; }
  bool is_started() const { return writer_.is_started(); }
  unsigned status() const { return status_; }
  bool keeps_alive() const { return keeps_alive_; }
  // Whether the client can distinguish a complete body from a truncated one.
  bool is_delimited() const { return is_delimited_; }
  bool is_event_stream() const { return is_event_stream_; }

 private:
  MessageWriter writer_;
  unsigned status_ = 0;
  bool is_head_request_ = false;
  bool is_http_1_0_ = false;
  bool keeps_alive_ = false;
  bool is_delimited_ = true;
  bool is_event_stream_ = false;
};

}  // namespace herdgate::http1
