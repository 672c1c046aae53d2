#include "http1/server_connection.hpp"

#include "base/assert.hpp"
#include "http/target.hpp"
#include "http1/server.hpp"
#include "net/request_memory.hpp"

namespace herdgate::http1 {
namespace {

using http::Problem;
using Progress = MessageWriter::Progress;
using IoStatus = net::IoResult::Status;

// One connection's budget in a turn of the event loop. One read can hold 500 pipelined requests, and another
// thread can refill a broadcast buffer as fast as this one writes it.
constexpr unsigned max_requests_per_turn = 16;
constexpr std::uint64_t max_response_bytes_per_turn = std::uint64_t{1024} * 1024;
constexpr auto target_too_long = Problem::bad_request("the target is longer than limits.max_target", 414);

Problem describe_header_error(const HeadResult& result, std::string_view input,
                              const config::Limits& limits) {
  if (result.status == HeadResult::Status::malformed) return Problem::bad_request(result.error);
  const auto line = split_once(input, '\n').first;
  if (split_once(split_once(line, ' ').second, ' ').first.size() > limits.max_target) return target_too_long;
  return Problem::bad_request("the header section is larger than limits.max_head", 431);
}

}  // namespace

Http1ServerConnection::Http1ServerConnection(Server& server, net::AcceptedSocket accepted)
    : server_{server},
      client_{accepted.address, parse_ip(accepted.address).value_or(IpAddress{}), accepted.tls != nullptr},
      stream_{server.loop(), *this},
      timer_{server.loop(), *this},
      reader_{server.loop(), stream_},
      state_started_at_{Clock::now()} {
  stream_.adopt(std::move(accepted.socket));
  if (accepted.tls) stream_.start_tls(accepted.tls->create_session());
}

void Http1ServerConnection::wake() {
  const auto now = Clock::now();
  has_yielded_ = false;
  unsigned request_count = 0;
  for (bool has_more = true; has_more;) {
    switch (state_) {
      case State::reading:
        has_more = ++request_count <= max_requests_per_turn ? read_request(now) : yield_turn();
        break;
      case State::serving: has_more = serve(now); break;
      case State::lingering: has_more = linger(); break;
      case State::orphaned:
        request_->handler->advance(now);
        has_more = request_->response.is_started() && start_closing();
        break;
      case State::closing: return close();
      case State::closed: return;
    }
  }
}

bool Http1ServerConnection::read_request(TimePoint now) {
  if (reader_.input().empty() && !stream_.is_readable() && !timer_.has_expired()) return await_headers();
  const config::Limits& limits = server_.limits();
  request_ = server_.acquire_stream_state();
  http::Head& head = request_->handler->get_request_head();
  const auto result = reader_.read_head(MessageType::request, head, limits.max_head);
  if (result.status == HeadResult::Status::waiting || result.status == HeadResult::Status::closed) {
    server_.release_stream_state(std::move(request_));
    return result.status == HeadResult::Status::closed ? start_closing() : handle_partial_headers(now);
  }
  if (result.status != HeadResult::Status::ready) {
    return reject_headers(describe_header_error(result, reader_.input(), limits), now);
  }
  if (head.target.size() > limits.max_target) return reject_headers(target_too_long, now);
  if (const auto problem = http::normalise_target(head)) return reject_headers(*problem, now);
  if (head.is_http_1_0) head.remove(http::Name::expect);  // RFC 9110 section 10.1.1.

  request_->response.prepare(head, !server_.is_draining() && reader_.framing().keeps_alive);
  start_serving(now);
  request_->handler->start(*this, reader_, now);
  return true;
}

bool Http1ServerConnection::handle_partial_headers(TimePoint now) {
  if (!is_awaiting_headers_ && !is_idle()) {
    is_awaiting_headers_ = true;
    state_started_at_ = now;
  } else if (timer_.has_expired()) {
    return abort_request(
        Problem::bad_request("the header section did not arrive within limits.head_timeout", 408));
  }
  update_buffered_bytes();
  return await_headers();
}

bool Http1ServerConnection::await_headers() {
  const config::Limits& limits = server_.limits();
  timer_.set(state_started_at_ + (is_awaiting_headers_ ? limits.head_timeout : limits.idle_timeout));
  return false;
}

bool Http1ServerConnection::reject_headers(const Problem& problem, TimePoint now) {
  request_->response.prepare(request_->handler->get_request_head(), false);
  start_serving(now);
  reader_.discard();
  request_->handler->reject(*this, problem);
  return true;
}

void Http1ServerConnection::start_serving(TimePoint now) {
  HERDGATE_ASSERT(state_ == State::reading);
  state_ = State::serving;
  state_started_at_ = now;
  request_->transfer = {reader_.get_bytes_received(), now};
  request_->unacknowledged_bytes = 0;
}

void Http1ServerConnection::send_response(const http::ResponseHead& head, std::optional<std::uint64_t> length,
                                          http::BodySource& body) {
  HERDGATE_ASSERT(state_ == State::serving || state_ == State::orphaned);
  // The unread part of the request's body would be parsed as the next request.
  if (!reader_.is_complete()) request_->response.disable_keep_alive();
  request_->response.start(head, length, body);
}

bool Http1ServerConnection::serve(TimePoint now) {
  ResponseWriter& response = request_->response;
  if (!response.is_started()) {
    if (server_.is_draining()) response.disable_keep_alive();
    request_->handler->advance(now);
  }
  const auto progress = response.writer().run(stream_, max_response_bytes_per_turn);
  switch (progress) {
    case Progress::done:
      return request_->handler->continue_upload() ? await_progress(progress, now) : finish_response(now);
    case Progress::yielded: return await_progress(progress, now) || yield_turn();
    case Progress::stream_failed: return handle_disconnect();
    case Progress::source_failed: return start_closing();
    default: return await_progress(progress, now);
  }
}

bool Http1ServerConnection::await_progress(Progress progress, TimePoint now) {
  if (progress == Progress::starved && reader_.is_complete() && has_client_disconnected()) {
    return handle_disconnect();
  }
  const auto& [handler, response, transfer, _] = *request_;
  // A tunnel's client has no minimum transfer rate, so only the idle timeout applies.
  const bool is_tunnel = response.status() == 101;
  update_transfer_rate(progress == Progress::blocked || (reader_.is_starved() && !is_tunnel), now);
  update_buffered_bytes();
  const config::Limits& limits = server_.limits();
  auto deadline = never;
  if (transfer.waits_for_client() || is_tunnel) {
    deadline = transfer.last_progress_at() + (is_tunnel ? limits.idle_timeout : limits.body_timeout);
  }
  if (now >= deadline) {
    return abort_request(Problem::bad_request("the body made no progress within limits.body_timeout", 408));
  }
  if (now >= transfer.get_slow_since() && handler->blocks_origin_queue()) {
    return abort_request(
        Problem::bad_request("the body arrived too slowly while origin.max_connections were in use", 408));
  }
  // No event reports that an origin queue has formed or that a full socket has partly drained, so it polls.
  if (transfer.waits_for_client()) deadline = std::min(deadline, now + 1s);
  timer_.set(response.is_started() ? deadline : std::min(deadline, handler->get_deadline()));
  return false;
}

void Http1ServerConnection::update_transfer_rate(bool waits_for_client, TimePoint now) {
  const auto total_bytes = reader_.get_bytes_received() + get_bytes_sent();
  auto& [_, response, transfer, unacknowledged] = *request_;
  std::size_t acknowledged = 0;
  if (total_bytes != transfer.total_bytes()) {
    unacknowledged = 0;
  } else if (waits_for_client && timer_.has_expired()) {
    // A socket buffers megabytes, and becomes writable only after a large part of them is acknowledged.
    const auto previous = std::exchange(unacknowledged, stream_.get_unacknowledged_bytes());
    acknowledged = previous - std::min(previous, unacknowledged);
  }
  transfer.update(total_bytes, acknowledged, waits_for_client, response.status() == 101, now);
}

// Responds with `problem` if there is a request and nothing has been written for it. Otherwise closes.
bool Http1ServerConnection::abort_request(const Problem& problem) {
  if (is_idle() || state_ == State::lingering) return start_closing();
  if (state_ == State::reading) {
    request_ = server_.acquire_stream_state();
    request_->handler->get_request_head().clear();
    return reject_headers(problem, Clock::now());
  }
  ResponseWriter& response = request_->response;
  if (response.is_started() || !response.writer().buffer().empty()) {
    reset();
  } else {
    response.disable_keep_alive();
    request_->handler->reject(*this, problem);
  }
  return true;
}

void Http1ServerConnection::reset() {
  stream_.reset();
  start_closing();
}

// A closed and a half-closed client look the same until something is written. Every response begins with
// "H", so that byte is sent early: a closed client's kernel replies with a reset.
bool Http1ServerConnection::has_client_disconnected() {
  ResponseWriter& response = request_->response;
  if (!is_half_closed_) {
    const auto status = reader_.read_ahead();
    if (status != IoStatus::closed || response.status() == 101) return status == IoStatus::failed;
    is_half_closed_ = true;
    if (response.is_started()) return response.is_event_stream() || stream_.has_hung_up();
    const auto io = stream_.write(std::to_array<std::string_view>({"H"}));
    if (io.status == IoStatus::failed) return true;
    if (io.size > 0) response.writer().skip_first_byte();
  }
  return stream_.has_hung_up();
}

bool Http1ServerConnection::finish_response(TimePoint now) {
  constexpr Duration linger_time = 2s;
  const bool keeps_alive = request_->response.keeps_alive();
  const bool was_error = request_->response.status() >= 400;
  release_request();
  state_started_at_ = now;
  is_awaiting_headers_ = false;
  timer_.set(never);
  if (keeps_alive) {
    state_ = State::reading;
    return true;
  }
  if (!was_error && reader_.is_complete() && reader_.input().empty()) return start_closing();
  stream_.shutdown_write();
  timer_.set(now + linger_time);
  state_ = State::lingering;
  return true;
}

bool Http1ServerConnection::linger() {
  for (auto status = IoStatus::ok; status != IoStatus::blocked; status = reader_.read_ahead()) {
    if (status != IoStatus::ok) return start_closing();
    reader_.discard();
  }
  reader_.discard();
  return timer_.has_expired() && start_closing();
}

bool Http1ServerConnection::handle_disconnect() {
  if (request_->response.is_started() || !request_->handler->must_finish()) return start_closing();
  stream_.close();
  timer_.set(never);
  state_ = State::orphaned;
  return false;
}

bool Http1ServerConnection::yield_turn() {
  if (!yield_notifier_) yield_notifier_ = std::make_unique<Notifier>(server_.loop().mailbox(), *this);
  yield_notifier_->notify();
  has_yielded_ = true;
  return false;
}

bool Http1ServerConnection::start_closing() {
  HERDGATE_ASSERT(state_ != State::closed);
  state_ = State::closing;
  return true;
}

void Http1ServerConnection::close() {
  HERDGATE_ASSERT(state_ != State::closed);
  state_ = State::closed;
  const bool is_truncated = request_ && request_->response.is_started();
  // An orderly close would make a body without framing look complete.
  if (is_truncated && !request_->response.is_delimited()) stream_.reset();
  if (request_) release_request();
  if (!is_truncated) stream_.send_close_notify();
  reader_.discard();
  stream_.close();
  timer_.set(never);
  server_.update_buffered_bytes(accounted_bytes_, 0);
  server_.remove_connection(*this);
}

void Http1ServerConnection::release_request() {
  request_->handler->reset();
  request_->response.reset();
  server_.release_stream_state(std::move(request_));
}

TimePoint Http1ServerConnection::get_sheddable_since() const {
  constexpr Duration header_grace_period = 1s;
  constexpr Duration linger_grace_period = 250ms;
  switch (state_) {
    case State::reading:
      if (has_yielded_ || stream_.is_readable()) return never;
      return is_awaiting_headers_ ? state_started_at_ + header_grace_period : state_started_at_;
    case State::serving: return request_->transfer.get_slow_since();
    case State::lingering: return state_started_at_ + linger_grace_period;
    default: return never;
  }
}

std::size_t Http1ServerConnection::update_buffered_bytes() {
  std::size_t size = state_ == State::reading ? reader_.get_buffered_bytes() : 0;
  // A response that its client reads at the minimum rate is never aborted.
  if (state_ == State::serving &&
      (!request_->response.is_started() ||
       (request_->transfer.waits_for_client() && get_sheddable_since() <= Clock::now()))) {
    size = request_->handler->get_buffered_bytes();
  }
  const auto previous = std::exchange(accounted_bytes_, net::get_accounted_size(size));
  if (accounted_bytes_ != previous) server_.update_buffered_bytes(previous, accounted_bytes_);
  return accounted_bytes_;
}

void Http1ServerConnection::shed() {
  abort_request(
      Problem::bad_request("the request arrived too slowly while limits.max_connections were in use", 408));
  if (state_ == State::serving) request_->response.writer().run(stream_);
  close();
}

void Http1ServerConnection::evict() {
  server_.update_buffered_bytes(std::exchange(accounted_bytes_, 0), 0);
  abort_request(
      {503, "proxy_internal_response", "too many large requests are waiting, and this was the oldest"});
  wake();
}

}  // namespace herdgate::http1
