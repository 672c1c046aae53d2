#pragma once

#include <span>

#include "net/tls.hpp"

namespace herdgate::net {

struct IoResult {
  enum class Status {
    ok,
    blocked,  // The owner is woken when a retry may succeed.
    closed,   // The peer will send no more.
    failed,
  };

  Status status = Status::ok;
  std::size_t size = 0;
};

// The unencrypted byte stream beneath a TLS session.
class Transport {
 public:
  virtual IoResult read_plain(std::span<char> buffer) = 0;
  virtual IoResult write_plain(std::span<const std::string_view> parts) = 0;
  virtual bool is_socket_readable() const = 0;
  // The errno value that was last passed to `fail`, or zero.
  virtual int get_error() const = 0;
  virtual IoResult fail(int error) = 0;

 protected:
  ~Transport() = default;
};

// One connection's TLS state. OpenSSL does its I/O through `transport`, which tracks the socket's readiness.
class TlsSession {
 public:
  TlsSession(Transport& transport, Ssl ssl);
  Ssl release() && { return std::move(ssl_); }

  IoResult::Status perform_handshake();
  IoResult read(std::span<char> buffer);
  // After `blocked`, the caller must pass the unwritten bytes again, as OpenSSL requires.
  IoResult write(std::span<const std::string_view> parts);
  void send_close_notify();

  // Whether `read` may return a result without reading from the socket.
  bool has_input() const { return has_input_; }
  bool has_buffered_records() const;
  bool is_certificate_bad() const;
  const char* error() const { return error_; }

 private:
  IoResult::Status handle_error(int result);

  Transport& transport_;
  Ssl ssl_;
  const char* error_ = nullptr;
  bool has_input_ = false;
};

}  // namespace herdgate::net
