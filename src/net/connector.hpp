#pragma once

#include <string>
#include <vector>

#include "net/destination.hpp"

namespace herdgate::net {

// Connects a stream by trying each endpoint of a destination in turn. The timer, the stream and the notifier
// must wake the same owner.
class Connector {
 public:
  enum class Status {
    pending,
    connected,
    no_such_name,
    name_timed_out,
    refused,
    timed_out,
    no_descriptor,
    bad_certificate,
    bad_handshake
  };

  Connector(Destination& destination, Stream& stream, Timer& timer, const Notifier& notifier,
            Duration timeout)
      : destination_{destination},
        stream_{stream},
        timer_{timer},
        notifier_{notifier},
        deadline_{Clock::now() + timeout} {}

  Status poll();
  const Endpoint& endpoint() const { return tried_.back(); }
  // The cause of a failure, for the log.
  const std::string& cause() const { return cause_; }
  // See Stream::tls_error.
  const char* tls_error() const { return tls_error_; }

 private:
  bool try_next_endpoint(TimePoint now);
  void record_failure(IoResult::Status status);
  Status await_resolution(TimePoint now);

  Destination& destination_;
  Stream& stream_;
  Timer& timer_;
  const Notifier& notifier_;
  TimePoint deadline_;
  std::vector<Endpoint> tried_;
  bool is_connecting_ = false;
  bool has_resolved_ = false;
  Status failure_ = Status::no_such_name;
  std::string cause_;
  const char* tls_error_ = nullptr;
};

}  // namespace herdgate::net
