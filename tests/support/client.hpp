#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/message.hpp"

namespace herdgate::test {

// One connection. The destructor disconnects.
class Client {
 public:
  explicit Client(const std::string& address) : socket_{Socket::connect(address)} {}

  void send(const Request& request) const { socket_.send(request.text()); }
  // Reads the next header section, which may be that of a 1xx or of the response to a HEAD.
  Response read_head();
  // Reads the next header section and its body.
  Response read();
  // Reads the body that follows `head`.
  Response finish(Response head);
  // Reads chunks until they add up to that many bytes.
  std::string read_chunks(std::size_t size);
  // Sends the request and reads its final response.
  Response get_response(const Request& request);
  Socket& socket() { return socket_; }

 private:
  Socket socket_;
};

// How often each summary of a response was seen.
using ResponseCounts = std::map<std::string, int>;

ResponseCounts count_responses(const std::vector<Response>& responses);

// Clients that have each sent one request, and have not yet read its response.
class Herd {
 public:
  Herd() = default;
  Herd(const std::string& address, int count, const Request& request) { add(address, count, request); }

  void add(const std::string& address, int count, const Request& request);
  // In the order in which the clients were added.
  std::vector<Response> read_responses();
  // The same with a thread for each, for responses that are streamed at the slowest reader's rate.
  std::vector<Response> read_responses_in_parallel();
  ResponseCounts read_summaries() { return count_responses(read_responses()); }
  void disconnect() { clients_.clear(); }

 private:
  std::vector<Client> clients_;
};

}  // namespace herdgate::test
