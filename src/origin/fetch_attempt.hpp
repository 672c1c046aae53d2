#pragma once

#include <expected>
#include <memory>

#include "http/problem.hpp"
#include "origin/connection_pool.hpp"
#include "origin/origin_request.hpp"
#include "policy/freshness.hpp"

namespace herdgate::origin {

inline constexpr http::Problem incomplete_response_body{502, "http_response_incomplete",
                                                        "the origin's body is malformed or incomplete"};

// One request and its response on an open origin connection, with their timeouts.
class FetchAttempt {
 public:
  enum class Progress { pending, informational, responded };

  // Queues the request. The arguments must outlive the attempt.
  FetchAttempt(const ConnectionPool& pool, Connection& connection, const OriginRequest& request);
  FetchAttempt(const FetchAttempt&) = delete;
  FetchAttempt& operator=(const FetchAttempt&) = delete;

  // Sends the request and reads headers into the connection's `response`, until it reports `responded`.
  std::expected<Progress, http::Problem> poll_headers();
  // After `responded`.
  std::expected<http::BodyChunk, http::Problem> peek();
  void consume(std::size_t size);
  const http::Head* get_trailers();
  bool continue_upload();

  const policy::Timing& timing() const { return timing_; }
  bool is_sent() const { return upload_ == Upload::complete; }
  // Whether the connection closed before the first byte of a response.
  bool was_closed_without_response() const { return state_ == State::closed_without_response; }
  bool is_connection_reusable() const;

 private:
  enum class State {
    awaiting_headers,
    closed_without_response,
    reading_body,
    awaiting_body,  // The read timeout is running.
  };
  enum class Upload { sending, complete, aborted };

  bool has_responded() const { return state_ >= State::reading_body; }
  bool send();
  http::Problem handle_close();
  std::expected<Progress, http::Problem> handle_headers();
  void start_tunnel();

  const ConnectionPool& pool_;
  Connection& connection_;
  const OriginRequest& request_;
  http::PrefixedBody body_;
  State state_ = State::awaiting_headers;
  Upload upload_ = Upload::sending;
  bool has_early_response_ = false;  // It arrived before the whole request was sent.
  unsigned informational_count_ = 0;
  std::uint64_t initial_bytes_received_;
  policy::Timing timing_;
  Duration read_timeout_{};
  std::string connection_options_;  // The Connection header of a chunked response.
  std::unique_ptr<http::Head> trailers_;
};

}  // namespace herdgate::origin
