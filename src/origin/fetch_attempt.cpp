#include "origin/fetch_attempt.hpp"

#include "base/assert.hpp"
#include "http/date.hpp"
#include "policy/cacheability.hpp"
#include "policy/smuggling.hpp"
#include "policy/trailers.hpp"

namespace herdgate::origin {
namespace {

using http::Name;
using WriteProgress = http1::MessageWriter::Progress;

std::unexpected<http::Problem> make_error(unsigned status, std::string_view error, std::string_view detail) {
  return std::unexpected{http::Problem{status, error, detail}};
}

}  // namespace

FetchAttempt::FetchAttempt(const ConnectionPool& pool, Connection& connection, const OriginRequest& request)
    : pool_{pool},
      connection_{connection},
      request_{request},
      body_{request.body.value_or(""), request.streams_body() ? request.client_body : nullptr},
      initial_bytes_received_{connection.reader.get_bytes_received()} {
  // The clock is read here, so that this fetch is dated later than any entry that it is to replace.
  timing_.sent = Clock::now();
  http1::MessageWriter& writer = connection.writer;
  writer.clear();
  request.head->write_request(writer.buffer(), request.method, request.omitted_fields);
  if (request.extra_fields != nullptr) request.extra_fields->write_fields(writer.buffer());
  auto length = request.is_fill() ? std::nullopt : request.client_body->get_content_length();
  const bool is_chunked = request.streams_body() && !length;
  if (!length && !is_chunked && request.body) length = request.body->size();
  writer.start(&body_, is_chunked, length);

  if (request.streams_body()) connection.has_carried_body = true;
  connection.is_open = true;
  connection.timer.set(timing_.sent + pool.settings().response_timeout);
}

// Returns false if the client's body failed.
bool FetchAttempt::send() {
  if (upload_ != Upload::sending) return true;
  http1::MessageWriter& writer = connection_.writer;
  const auto previous_bytes = writer.get_bytes_written();
  const auto progress = writer.run(connection_.stream);
  const bool has_written = writer.get_bytes_written() != previous_bytes;
  if (progress != WriteProgress::starved && progress != WriteProgress::blocked) {
    upload_ = progress == WriteProgress::done ? Upload::complete : Upload::aborted;
  }
  if (has_responded()) {
    if (is_sent() && connection_.response.status == 101) connection_.stream.shutdown_write();
    // An origin that reads an upload or a tunnel's bytes is not stalled.
    if (has_written) state_ = State::reading_body;
  } else if (progress == WriteProgress::starved) {
    connection_.timer.set(never);  // The client's stream has the timeout for a slow client.
  } else if ((!request_.is_fill() || request_.body) && (has_written || !connection_.timer.is_set())) {
    const auto timeout =
        upload_ == Upload::sending ? pool_.limits().body_timeout : pool_.settings().response_timeout;
    connection_.timer.set(Clock::now() + timeout);
  }
  return progress != WriteProgress::source_failed;
}

std::expected<FetchAttempt::Progress, http::Problem> FetchAttempt::poll_headers() {
  HERDGATE_ASSERT(state_ == State::awaiting_headers);
  if (connection_.timer.has_expired()) {
    return upload_ == Upload::sending
               ? make_error(504, "connection_write_timeout",
                            "the origin read nothing within limits.body_timeout")
               : make_error(504, "http_response_timeout",
                            "the origin did not respond within origin.response_timeout");
  }
  if (!send()) return std::unexpected{http::incomplete_request_body};
  const auto type =
      request_.method == "HEAD" ? http1::MessageType::response_to_head : http1::MessageType::response;
  const auto result = connection_.reader.read_head(type, connection_.response, pool_.limits().max_head);
  switch (result.status) {
    using enum http1::HeadResult::Status;
    case waiting: return Progress::pending;
    case ready: return handle_headers();
    case malformed: return make_error(502, "http_protocol_error", result.error);
    case too_large:
      return make_error(502, "http_response_header_section_size",
                        "the origin's header section exceeds limits.max_head");
    case closed: break;
  }
  return std::unexpected{handle_close()};
}

http::Problem FetchAttempt::handle_close() {
  // In TLS 1.3, an origin rejects a client certificate only after the handshake.
  if (const char* alert = connection_.stream.tls_error()) return {502, "tls_alert_received", alert};
  if (connection_.reader.get_bytes_received() != initial_bytes_received_) {
    return {502, "http_response_incomplete",
            "the origin closed the connection in the middle of its header section"};
  }
  state_ = State::closed_without_response;
  return {502, "connection_terminated", "the origin closed the connection without responding"};
}

std::expected<FetchAttempt::Progress, http::Problem> FetchAttempt::handle_headers() {
  http::Head& response = connection_.response;
  const bool is_tunnel = response.status == 101;
  if (is_tunnel && !(request_.head->has(Name::upgrade) && response.has_member(Name::upgrade, "websocket"))) {
    return make_error(502, "http_upgrade_failed", "the origin switched to a protocol that was not requested");
  }
  if (response.has(Name::transfer_encoding)) connection_options_ = response.get_joined(Name::connection);
  response.remove_hop_by_hop();
  if (response.status < 200 && !is_tunnel) {
    constexpr unsigned max_informational_responses = 1000;
    if (++informational_count_ <= max_informational_responses) return Progress::informational;
    return make_error(502, "http_protocol_error", "the origin sent more than 1000 informational responses");
  }

  timing_.received = Clock::now();
  timing_.wall = get_wall_time();
  if (!response.has(Name::date)) response.add(Name::date, http::format_date(timing_.wall));
  response.add(Name::via, response.is_http_1_0 ? "1.0 herdgate" : "1.1 herdgate");
  const bool may_idle = is_tunnel || policy::is_event_stream(response);
  read_timeout_ = may_idle ? pool_.limits().idle_timeout : pool_.limits().body_timeout;
  connection_.timer.set(never);
  state_ = State::reading_body;
  has_early_response_ = !is_sent();
  if (is_tunnel) start_tunnel();
  return Progress::responded;
}

void FetchAttempt::start_tunnel() {
  connection_.response.add(Name::connection, "upgrade");
  connection_.response.add(Name::upgrade, "websocket");
  connection_.reader.start_tunnel();
  request_.client_body->start_tunnel();
  connection_.writer.start_tunnel(*request_.client_body);
  upload_ = Upload::sending;
}

std::expected<http::BodyChunk, http::Problem> FetchAttempt::peek() {
  HERDGATE_ASSERT(has_responded());
  if (!send()) return std::unexpected{http::incomplete_request_body};
  const http::BodyChunk chunk = connection_.reader.peek();
  if (chunk.state == http::BodyChunk::State::failed) return std::unexpected{incomplete_response_body};
  if (!chunk.bytes.empty() || chunk.state == http::BodyChunk::State::complete) return chunk;
  if (std::exchange(state_, State::awaiting_body) != State::awaiting_body) {
    connection_.timer.set(Clock::now() + read_timeout_);
  } else if (connection_.timer.has_expired()) {
    return make_error(504, "connection_read_timeout",
                      "the origin's body stalled for longer than limits.body_timeout");
  }
  return chunk;
}

void FetchAttempt::consume(std::size_t size) {
  state_ = State::reading_body;
  connection_.reader.consume(size);
}

const http::Head* FetchAttempt::get_trailers() {
  const http::Head* received = connection_.reader.get_trailers();
  if (received != nullptr && !trailers_ && connection_.reader.is_complete()) {
    trailers_ = std::make_unique<http::Head>(*received);
    policy::remove_forbidden_trailers(*trailers_, connection_options_);
  }
  return trailers_.get();
}

bool FetchAttempt::continue_upload() {
  if (upload_ != Upload::sending || connection_.response.status / 100 != 2) return false;
  const auto previous_bytes = connection_.writer.get_bytes_written();
  send();
  if (connection_.writer.get_bytes_written() != previous_bytes || !connection_.timer.is_set()) {
    connection_.timer.set(Clock::now() + pool_.limits().body_timeout);
  }
  return upload_ == Upload::sending && !connection_.timer.has_expired();
}

bool FetchAttempt::is_connection_reusable() const {
  // Origins often leave the body of these requests unread, and would parse it as the next request.
  const bool may_be_unread = (request_.streams_body() || request_.body) &&
                             (connection_.response.status >= 300 || request_.method == "DELETE" ||
                              (http::is_safe_method(request_.method) && request_.method != "QUERY"));
  // No fill may follow such a body. Fills never take a connection that has carried one, so in the pool these
  // would accumulate, one for each fill.
  const bool is_unsafe_fill = request_.is_fill() && policy::can_begin_request(request_.body.value_or(""));
  // These schemes authenticate the connection, and so every later request on it.
  const auto credentials = request_.head->get(Name::authorization);
  const bool is_authenticated = istarts_with(credentials, "NTLM") || istarts_with(credentials, "Negotiate");
  const http1::MessageReader& reader = connection_.reader;
  return !has_early_response_ && !may_be_unread && !is_unsafe_fill && !is_authenticated &&
         reader.is_complete() && reader.framing().keeps_alive && reader.input().empty();
}

}  // namespace herdgate::origin
