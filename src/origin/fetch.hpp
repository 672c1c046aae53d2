#pragma once

#include "origin/fetch_attempt.hpp"

namespace herdgate::origin {

// One request to an origin: it queues for a connection, connects, and retries a FetchAttempt where that is
// safe. After `responded`, it is the source of the response's body.
class Fetch final : public http::BodySource {
 public:
  enum class Status { pending, informational, responded, failed };

  Fetch(ConnectionPool& pool, Waker& owner, const OriginRequest& request, TimePoint now);
  Fetch(const Fetch&) = delete;
  Fetch& operator=(const Fetch&) = delete;
  ~Fetch();

  void rebind(Waker& owner) { connection_->rebind(owner); }

  // After `informational`, `head` is a 1xx response until the next call.
  Status poll();
  // With Date and Via, and without hop-by-hop headers.
  http::Head& head() { return connection_->response; }
  std::optional<std::uint64_t> get_content_length() const { return connection_->reader.get_content_length(); }
  const policy::Timing& timing() const { return attempt_->timing(); }
  // The time from the start to the response's headers or the failure. Zero until then.
  Duration get_latency() const { return latency_; }
  const http::Problem& problem() const { return problem_; }
  // Whether the origin has received the whole request, and so may act on it.
  bool is_sent() const { return attempt_ && attempt_->is_sent(); }
  bool has_started_sending() const { return attempt_.has_value(); }
  // After the response's end: continues an upload that got an early 2xx. Returns false once it is over.
  bool continue_upload() { return state_ == State::responded && attempt_->continue_upload(); }

  http::BodyChunk peek() override;
  void consume(std::size_t size) override { attempt_->consume(size); }
  // Without the fields that may not be forwarded.
  const http::Head* get_trailers() override { return attempt_->get_trailers(); }

 private:
  enum class State {
    queued,
    connecting,
    first_attempt,  // On a reused connection, which the origin may just have closed.
    last_attempt,
    responded,
    failed,
  };

  bool reserve_request_memory();
  void release_request_memory();
  void await_permit();
  void connect();
  void await_connection();
  void start_attempt(State state);
  Status poll_attempt();
  Status fail(const http::Problem& problem, std::string_view cause = {});

  ConnectionPool& pool_;
  OriginRequest request_;
  std::unique_ptr<Connection> connection_;
  std::optional<net::Connector> connector_;
  std::optional<FetchAttempt> attempt_;
  State state_ = State::queued;
  TimePoint started_at_;
  Duration latency_{};
  http::Problem problem_;
  std::size_t accounted_bytes_ = 0;  // Its part of OriginGroup::large_request_bytes.
};

}  // namespace herdgate::origin
