#pragma once

#include <string>

#include "http/client_stream.hpp"
#include "http/problem.hpp"

namespace herdgate::http {

// A handler's side of its ClientStream. It forwards wake-ups to the stream, and owns generated bodies.
class Responder final : public Waker {
 public:
  void attach(ClientStream& stream) {
    stream_ = &stream;
    status_ = 0;
  }
  void detach() { stream_ = nullptr; }
  ClientStream& stream() const { return *stream_; }
  void wake() override {
    if (stream_ != nullptr) stream_->wake();
  }

  void send_continue() const;
  void send(const ResponseHead& head, std::optional<std::uint64_t> length, BodySource& body) {
    status_ = head.status;
    stream_->send_response(head, length, body);
  }
  void send(const ResponseHead& head, std::string body);
  // Sends an RFC 9457 problem document. Only the extra fields of `head` are used.
  void send(const Problem& problem, ResponseHead head = {});

  // Zero until the response has started.
  unsigned status() const { return status_; }

 private:
  ClientStream* stream_ = nullptr;
  unsigned status_ = 0;
  std::string body_;
  BufferBody body_source_;
};

}  // namespace herdgate::http
