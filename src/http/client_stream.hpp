// The boundary between a client protocol and the request handlers.
#pragma once

#include <boost/container/static_vector.hpp>
#include <optional>
#include <string>

#include "base/address.hpp"
#include "base/notifier.hpp"
#include "http/body.hpp"
#include "http/head.hpp"

namespace herdgate::http {

struct ClientInfo {
  std::string address;  // Empty on a Unix socket.
  IpAddress ip{};
  bool is_secure = false;
};

// A response's status and header fields, without framing. It only refers to its parts.
struct ResponseHead {
  unsigned status = 0;
  std::string_view reason;
  std::string_view stored_block;  // An entry's serialised status and fields. It replaces `reason`.
  const Head* fields = nullptr;
  Names omitted_fields;  // Of `fields`.
  boost::container::static_vector<std::pair<std::string_view, std::string_view>, 6> extra_fields;
  bool is_event_stream = false;  // A client that half-closes has then unsubscribed.
};

// One request's channel to its client. `wake` schedules the handler's next `advance`.
class ClientStream : public Waker {
 public:
  virtual const ClientInfo& client() const = 0;
  // Sends a 1xx response. It is dropped if the client cannot receive one, or is not reading.
  virtual void send_informational(const Head& head) = 0;
  // Starts the final response. `head` is consumed before the call returns, and `body` must stay valid until
  // the handler is reset. `length` is empty if unknown. The body is omitted for HEAD, 204 and 304.
  virtual void send_response(const ResponseHead& head, std::optional<std::uint64_t> length,
                             BodySource& body) = 0;
  // Aborts the response, so that the client sees an error and not a complete message.
  virtual void reset() = 0;
  virtual std::uint64_t get_bytes_sent() const = 0;

 protected:
  ~ClientStream() = default;
};

}  // namespace herdgate::http
