#include "net/connector.hpp"

#include <algorithm>

namespace herdgate::net {

bool Connector::try_next_endpoint(TimePoint now) {
  auto untried = destination_.get_ordered_endpoints(now);
  std::erase_if(untried, [&](const Endpoint& each) { return std::ranges::contains(tried_, each); });
  if (untried.empty()) return false;
  if (tried_.empty()) destination_.advance_round_robin();
  tried_.push_back(std::move(untried.front()));
  stream_.connect(endpoint());
  if (destination_.tls()) stream_.start_tls(destination_.tls()->create_session(destination_.address().host));
  if (stream_.has_hung_up()) notifier_.notify();  // A synchronous failure causes no event.
  // An unresponsive endpoint must leave time for the others.
  timer_.set(now + (deadline_ - now) / static_cast<int>(untried.size()));
  is_connecting_ = true;
  return true;
}

Connector::Status Connector::poll() {
  const auto now = Clock::now();
  if (is_connecting_) {
    const auto status = stream_.poll_connect();
    if (status == IoResult::Status::ok) return Status::connected;
    if (status == IoResult::Status::blocked && !timer_.has_expired()) return Status::pending;
    record_failure(status);
    is_connecting_ = false;
    stream_.close();
    if (failure_ == Status::no_descriptor) return failure_;  // The endpoint is not at fault.
    destination_.health().record_failure(endpoint(), now);
  }
  return now < deadline_ && try_next_endpoint(now) ? Status::pending : await_resolution(now);
}

void Connector::record_failure(IoResult::Status status) {
  // A TLS error is more informative than another endpoint's connection failure.
  if (tls_error_ != nullptr) return;
  tls_error_ = stream_.tls_error();
  cause_ = stream_.get_error_message();
  if (status != IoResult::Status::failed) {
    failure_ = Status::timed_out;
    cause_ = "no connection within connect_timeout";
  } else if (tls_error_ == nullptr) {
    failure_ = stream_.is_out_of_descriptors() ? Status::no_descriptor : Status::refused;
  } else if (stream_.is_certificate_bad()) {
    failure_ = Status::bad_certificate;
    cause_.insert(0, "its certificate is not trusted: ");
  } else {
    failure_ = Status::bad_handshake;
    cause_.insert(0, "the TLS handshake failed: ");
  }
}

// Every known endpoint has failed, or there is none, so the name is resolved again.
Connector::Status Connector::await_resolution(TimePoint now) {
  if (!std::exchange(has_resolved_, true)) destination_.start_resolving();
  if (destination_.is_resolving() && now < deadline_) {
    destination_.add_resolution_waiter(notifier_.signal());
    timer_.set(deadline_);
    return Status::pending;
  }
  if (!tried_.empty()) return failure_;
  cause_ = destination_.is_resolving() ? "its name was not resolved within connect_timeout"
                                       : destination_.resolve_error();
  return destination_.is_resolving() ? Status::name_timed_out : Status::no_such_name;
}

}  // namespace herdgate::net
