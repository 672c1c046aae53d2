#include "origin/fetch.hpp"

#include "base/assert.hpp"
#include "net/request_memory.hpp"
#include "observe/log.hpp"

namespace herdgate::origin {
namespace {

using http::Problem;

Problem to_problem(net::Connector::Status status, const char* tls_error) {
  using enum net::Connector::Status;
  switch (status) {
    case no_such_name: return {502, "dns_error", "the origin's name does not resolve"};
    case name_timed_out:
      return {504, "dns_timeout", "the origin's name was not resolved within origin.connect_timeout"};
    case timed_out:
      return {504, "connection_timeout", "the origin did not accept within origin.connect_timeout"};
    case no_descriptor: return {503, "connection_limit_reached", "herdgate has run out of file descriptors"};
    case bad_certificate: return {502, "tls_certificate_error", tls_error};
    case bad_handshake: return {502, "tls_protocol_error", tls_error};
    default: return {502, "connection_refused", "the origin does not accept connections"};
  }
}

}  // namespace

Fetch::Fetch(ConnectionPool& pool, Waker& owner, const OriginRequest& request, TimePoint now)
    : pool_{pool},
      request_{request},
      connection_{pool.acquire(owner, request.is_fill(), request.is_retryable(), now)},
      started_at_{now} {
  if (!reserve_request_memory()) {
    fail({503, "proxy_internal_response", "too many large requests are waiting for the origin"});
  } else if (connection_->is_open) {
    start_attempt(State::first_attempt);
  } else {
    connection_->timer.set(now + pool_.settings().response_timeout);
  }
}

Fetch::~Fetch() {
  release_request_memory();
  if (state_ == State::responded && attempt_->is_connection_reusable()) pool_.release(std::move(connection_));
}

Fetch::Status Fetch::poll() {
  if (state_ == State::queued) await_permit();
  if (state_ == State::connecting) await_connection();
  switch (state_) {
    case State::first_attempt:
    case State::last_attempt: return poll_attempt();
    case State::responded: return Status::responded;
    case State::failed: return Status::failed;
    default: return Status::pending;
  }
}

// Fills and writes outlive their clients, so the limit on clients' requests does not bound them. This limit
// is the higher one, so that slow clients are evicted before a new request is rejected here.
bool Fetch::reserve_request_memory() {
  accounted_bytes_ =
      net::get_accounted_size(net::get_request_size(*request_.head) + request_.body.value_or("").size());
  return accounted_bytes_ == 0 || (pool_.group().large_request_bytes() += accounted_bytes_) <=
                                      net::get_large_request_capacity(pool_.limits()) / 2 * 3;
}

void Fetch::release_request_memory() {
  if (accounted_bytes_ > 0) pool_.group().large_request_bytes() -= std::exchange(accounted_bytes_, 0);
}

void Fetch::await_permit() {
  const auto status = connection_->permit.status.load();
  if (status == Permit::Status::refused) {
    fail({503, "connection_limit_reached", "origin.max_connections are in use and origin.max_queue is full"});
  } else if (status == Permit::Status::queued && connection_->timer.has_expired()) {
    fail({504, "connection_limit_reached",
          "none of origin.max_connections became free within origin.response_timeout"});
  }
  if (status != Permit::Status::granted) return;
  Handover handover = std::move(connection_->permit.handover);
  if (!handover.socket || (handover.has_carried_body && request_.is_fill())) return connect();
  connection_->stream.adopt(std::move(handover.socket));
  connection_->endpoint = std::move(handover.endpoint);
  connection_->has_carried_body = handover.has_carried_body;
  start_attempt(State::first_attempt);
}

void Fetch::connect() {
  HERDGATE_ASSERT(state_ == State::queued || state_ == State::first_attempt);
  connector_.emplace(pool_.destination(), connection_->stream, connection_->timer, connection_->notifier,
                     pool_.settings().connect_timeout);
  state_ = State::connecting;
}

void Fetch::await_connection() {
  const auto status = connector_->poll();
  if (status == net::Connector::Status::connected) {
    connection_->endpoint = connector_->endpoint();
    start_attempt(State::last_attempt);
  } else if (status != net::Connector::Status::pending) {
    fail(to_problem(status, connector_->tls_error()), connector_->cause());
  }
}

void Fetch::start_attempt(State state) {
  HERDGATE_ASSERT(state_ == (state == State::first_attempt ? State::queued : State::connecting));
  attempt_.emplace(pool_, *connection_, request_);
  pool_.counters().origin_fetches.add();
  state_ = state;
}

Fetch::Status Fetch::poll_attempt() {
  const auto progress = attempt_->poll_headers();
  if (!progress) {
    const bool may_retry =
        state_ == State::first_attempt && attempt_->was_closed_without_response() && request_.is_retryable();
    if (!may_retry) return fail(progress.error());
    connect();
    return poll();
  }
  if (*progress == FetchAttempt::Progress::pending) return Status::pending;
  if (*progress == FetchAttempt::Progress::informational) return Status::informational;
  release_request_memory();
  latency_ = attempt_->timing().received - started_at_;
  pool_.counters().origin_time.add(latency_);
  state_ = State::responded;
  return Status::responded;
}

http::BodyChunk Fetch::peek() {
  if (state_ != State::failed) {
    const auto chunk = attempt_->peek();
    if (chunk) return *chunk;
    fail(chunk.error());
  }
  return {{}, http::BodyChunk::State::failed};
}

Fetch::Status Fetch::fail(const Problem& problem, std::string_view cause) {
  HERDGATE_ASSERT(state_ != State::failed);
  static observe::RateLimitedLog log_failure;
  if (problem.status >= 500) {
    log_failure(observe::Level::error, "a fetch from {} failed: {}", pool_.settings().address.to_string(),
                cause.empty() ? problem.detail : cause);
  }
  if (state_ != State::responded) latency_ = Clock::now() - started_at_;
  // A fetch that never left the queue says nothing about the origin's latency.
  if (state_ != State::responded && state_ != State::queued) pool_.counters().origin_time.add(latency_);
  problem_ = problem;
  state_ = State::failed;
  return Status::failed;
}

}  // namespace herdgate::origin
