#include "support/client.hpp"

#include <future>
#include <stdexcept>
#include <utility>

namespace herdgate::test {

Response Client::read_head() {
  const auto line = socket_.read_line();
  auto headers = line ? read_headers(socket_) : std::nullopt;
  if (!headers) return {.status = 0, .is_complete = false};
  if (!line->starts_with("HTTP/1.")) throw std::runtime_error("not a status line: " + *line);
  return {.status = std::stoi(line->substr(9, 3)), .headers = std::move(*headers)};
}

Response Client::read() {
  return finish(read_head());
}

Response Client::finish(Response head) {
  if (head.status < 200 || head.status == 204 || head.status == 304) return head;
  if (head.headers.has("Content-Length") || head.headers.has("Transfer-Encoding")) {
    head.is_complete = read_body(socket_, head.headers, head.body, &head.trailers);
  } else {
    head.body = socket_.read_to_end();
    head.is_complete = !socket_.was_reset();
  }
  return head;
}

std::string Client::read_chunks(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    bytes += socket_.read(std::stoul(socket_.read_line().value(), nullptr, 16));
    socket_.read(2);
  }
  return bytes;
}

Response Client::get_response(const Request& request) {
  send(request);
  auto head = read_head();
  while (head.status / 100 == 1) head = read_head();
  return request.method == "HEAD" ? head : finish(head);
}

ResponseCounts count_responses(const std::vector<Response>& responses) {
  ResponseCounts counts;
  for (const auto& response : responses) ++counts[response.summary()];
  return counts;
}

void Herd::add(const std::string& address, int count, const Request& request) {
  for (int i = 0; i < count; ++i) clients_.emplace_back(address).send(request);
}

std::vector<Response> Herd::read_responses() {
  std::vector<Response> result;
  result.reserve(clients_.size());
  for (auto& client : clients_) result.push_back(client.read());
  return result;
}

std::vector<Response> Herd::read_responses_in_parallel() {
  std::vector<std::future<Response>> readers;
  readers.reserve(clients_.size());
  for (auto& client : clients_) readers.push_back(std::async(std::launch::async, &Client::read, &client));
  std::vector<Response> result;
  result.reserve(readers.size());
  for (auto& reader : readers) result.push_back(reader.get());
  return result;
}

}  // namespace herdgate::test
