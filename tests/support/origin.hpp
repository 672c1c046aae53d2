// A scriptable origin. Handlers run on a thread for each connection, so they record and respond, and leave
// the checks to the test.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "support/message.hpp"

namespace herdgate::test {

struct OriginState;

// One request, as a handler sees it.
struct Fetch {
  Request request;
  int number = 0;       // From 1, in order of arrival.
  bool reused = false;  // Whether its connection had carried a request before.
  Socket& socket;
  OriginState& origin;

  // `response 3`, for the third fetch.
  std::string label() const { return "response " + std::to_string(number); }
  void respond(const Response& response) const;
  // Sends a header section exactly as given; the body is the handler's to send.
  void begin(int status, const Headers& headers) const;
  // Blocks until the test calls Origin::resume().
  void pause() const;
  void close() const { socket.shut_down(); }
  void reset() const;
};

using Handler = std::function<void(Fetch&)>;

// `Cache-Control: max-age=60`.
Headers make_cacheable_headers();
// Responds with these headers, and with the fetch's label as the body.
Handler respond_with(const Headers& headers, int status = 200);
// The same, with the value of one request header in brackets as the body.
Handler echo_header(const std::string& name, const Headers& headers);
// The first handler for the first `count` fetches, and the second from then on.
Handler switch_handler_after(int count, const Handler& first, const Handler& later);

struct OriginOptions {
  std::string address = "127.0.0.1:0";
  bool started = true;       // False: the port is reserved, and refuses connections until start().
  bool reads_bodies = true;  // False: the handler reads the request's body from the socket.
};

class Origin {
 public:
  explicit Origin(Handler handler = respond_with(make_cacheable_headers()),
                  const OriginOptions& options = {});
  ~Origin();

  void start();
  // Closes the listener and every connection, permanently.
  void stop();

  std::string address() const;
  std::string url() const;
  // The `origin` setting, with any more of its keys: `max_connections: 2`.
  std::string yaml(const std::string& more = "") const;

  // From now on, requests are counted but not handled until they are released.
  void hold();
  void release();
  void release(int number);
  // Ends every Fetch::pause(), now and later.
  void resume();

  int get_fetch_count() const;
  int get_connection_count() const;
  int get_open_connection_count() const;
  void await_fetches(int count) const;
  Request get_request(int number) const;
  Request get_last_request() const { return get_request(get_fetch_count()); }

 private:
  std::unique_ptr<OriginState> state_;
};

}  // namespace herdgate::test
