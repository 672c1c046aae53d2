// HTTP/1.1 messages, implemented independently of the product so that the two share no bug.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "support/socket.hpp"

namespace herdgate::test {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// Lines of the form `Name: value`.
class Headers {
 public:
  Headers() = default;
  Headers(std::initializer_list<std::string> lines) : lines_{lines} {}

  void add(std::string line) { lines_.push_back(std::move(line)); }
  Headers with(std::string line) const;
  std::vector<std::string> values(const std::string& name) const;
  bool has(const std::string& name) const { return !values(name).empty(); }
  // Every value of that name, joined by ", ".
  std::string operator[](const std::string& name) const;
  std::string text() const;

 private:
  std::vector<std::string> lines_;
};

struct Request {
  std::string method = "GET";
  std::string target = "/";
  Headers headers;
  std::string body;
  std::string version = "HTTP/1.1";

  // Adds Host and Content-Length where they are missing, and chunks the body if the headers say so.
  std::string text() const;
};

struct Response {
  int status = 200;  // 0: the connection ended before the end of the headers.
  Headers headers;
  std::string body;
  bool is_complete = true;  // Whether the body ended as its framing specified.
  Headers trailers;

  std::string cache_status() const { return headers["Cache-Status"]; }
  // `200 the body`, or `broken`.
  std::string summary() const;
};

Request get(std::string target, Headers headers = {});

// One chunk of a chunked body; an empty one ends it.
std::string encode_chunk(const std::string& bytes);
// The headers, the blank line and the body, framed as the headers say or else by Content-Length.
std::string frame_message(const Headers& headers, const std::string& body);
// Bytes that differ by seed and by position.
std::string make_pattern_bytes(std::size_t size, unsigned seed = 0);

// Each returns nullopt or false if the stream ends first.
std::optional<Headers> read_headers(Socket& socket);
bool read_body(Socket& socket, const Headers& headers, std::string& body, Headers* trailers = nullptr);

}  // namespace herdgate::test
