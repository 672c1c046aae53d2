#include "support/message.hpp"

#include <strings.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace herdgate::test {

Headers Headers::with(std::string line) const {
  auto result = *this;
  result.add(std::move(line));
  return result;
}

std::vector<std::string> Headers::values(const std::string& name) const {
  const auto prefix = name + ":";
  std::vector<std::string> found;
  for (const auto& line : lines_) {
    if (strncasecmp(line.c_str(), prefix.c_str(), prefix.size()) != 0) continue;
    found.push_back(line.substr(std::min(line.find_first_not_of(' ', prefix.size()), line.size())));
  }
  return found;
}

std::string Headers::operator[](const std::string& name) const {
  std::string joined;
  for (const auto& value : values(name)) joined.append(joined.empty() ? "" : ", ").append(value);
  return joined;
}

std::string Headers::text() const {
  std::string result;
  for (const auto& line : lines_) result.append(line).append("\r\n");
  return result;
}

std::string Request::text() const {
  const auto start =
      method + " " + target + " " + version + "\r\n" + (headers.has("Host") ? "" : "Host: api.test\r\n");
  const bool bodiless = body.empty() && !headers.has("Transfer-Encoding");
  return start + (bodiless ? headers.text() + "\r\n" : frame_message(headers, body));
}

std::string Response::summary() const {
  if (!is_complete) return "broken";
  return std::to_string(status) + (body.empty() ? "" : " " + body);
}

Request get(std::string target, Headers headers) {
  return {.target = std::move(target), .headers = std::move(headers)};
}

std::string encode_chunk(const std::string& bytes) {
  std::ostringstream out;
  out << std::hex << bytes.size() << "\r\n" << bytes << "\r\n";
  return out.str();
}

std::string frame_message(const Headers& headers, const std::string& body) {
  if (headers.has("Content-Length")) return headers.text() + "\r\n" + body;
  if (!headers.has("Transfer-Encoding")) {
    return frame_message(headers.with("Content-Length: " + std::to_string(body.size())), body);
  }
  constexpr std::size_t chunk_size = 30000;
  auto text = headers.text() + "\r\n";
  for (std::size_t at = 0; at < body.size(); at += chunk_size)
    text += encode_chunk(body.substr(at, chunk_size));
  return text + encode_chunk("");
}

std::string make_pattern_bytes(std::size_t size, unsigned seed) {
  const std::string filler(200, static_cast<char>('a' + (seed % 26)));
  std::string bytes;
  while (bytes.size() < size) bytes.append(std::to_string(bytes.size() + seed)).append(filler);
  bytes.resize(size);
  return bytes;
}

std::optional<Headers> read_headers(Socket& socket) {
  Headers headers;
  while (auto line = socket.read_line()) {
    if (line->empty()) return headers;
    headers.add(*line);
  }
  return std::nullopt;
}

bool read_body(Socket& socket, const Headers& headers, std::string& body, Headers* trailers) {
  if (!headers.has("Transfer-Encoding")) {
    const auto size = headers.has("Content-Length") ? std::stoul(headers["Content-Length"]) : 0;
    body = socket.read(size);
    return body.size() == size;
  }
  while (const auto line = socket.read_line()) {
    const auto size = std::stoul(*line, nullptr, 16);
    if (size == 0) {
      const auto fields = read_headers(socket);
      if (fields && trailers != nullptr) *trailers = *fields;
      return fields.has_value();
    }
    body += socket.read(size);
    if (socket.read(2) != "\r\n") break;
  }
  return false;
}

}  // namespace herdgate::test
