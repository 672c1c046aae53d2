#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <system_error>
#include <utility>

#include "base/notifier.hpp"
#include "http/body.hpp"
#include "net/endpoint.hpp"
#include "net/loop.hpp"
#include "net/tls_session.hpp"

namespace herdgate::net {

// A connected, non-blocking socket that belongs to no loop, and so can pass between threads.
class Socket {
 public:
  Socket() = default;
  explicit Socket(int descriptor) : descriptor_{descriptor} {}
  Socket(Socket&& other) noexcept { *this = std::move(other); }
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  friend class Stream;

  int descriptor_ = -1;
  Ssl ssl_;  // Holds the TLS state between `Stream::release` and `Stream::adopt`.
};

// A non-blocking connection. Every readiness event wakes its owner.
class Stream final : private Transport {
 public:
  Stream(Loop& loop, Waker& owner) : loop_{loop}, owner_{&owner} {}
  ~Stream() { close(); }

  void rebind(Waker& owner) { owner_ = &owner; }

  void adopt(Socket socket);
  Socket release();
  void connect(const Endpoint& endpoint);
  // Call after `adopt` or `connect`. All later I/O uses TLS.
  void start_tls(Ssl ssl);
  bool is_secure() const { return tls_.has_value(); }
  // The status of the last `connect`, including the TLS handshake: ok, blocked or failed.
  IoResult::Status poll_connect();
  std::string get_error_message() const {
    return tls_error() != nullptr ? tls_error() : std::generic_category().message(error_);
  }
  bool is_out_of_descriptors() const { return error_ == EMFILE || error_ == ENFILE; }
  // OpenSSL's static description of a TLS failure, which contains no address, or null.
  const char* tls_error() const { return tls_ ? tls_->error() : nullptr; }
  bool is_certificate_bad() const { return tls_ && tls_->is_certificate_bad(); }

  // False if a read would certainly block.
  bool is_readable() const { return is_readable_ || (tls_ && tls_->has_input()); }
  // At most one socket read succeeds per loop iteration, so that no peer can starve the others.
  IoResult read(std::span<char> buffer) { return tls_ ? tls_->read(buffer) : read_plain(buffer); }
  // A partial write occurs only when the send buffer is full.
  IoResult write(std::span<const std::string_view> parts) {
    return tls_ ? tls_->write(parts) : write_plain(parts);
  }
  // Writes `head`, then `size` bytes of `file` with sendfile. Not for TLS streams.
  IoResult write_file(std::string_view head, http::FileLocation file, std::size_t size);
  // The bytes in the socket's send queue.
  std::size_t get_unacknowledged_bytes() const;
  // Whether the receive queue has bytes, even if no readiness event has been delivered yet.
  bool has_input() const;
  // Whether the connection is closed in both directions or has failed. False after a half-close.
  bool has_hung_up() const { return has_hung_up_; }

  // A TLS peer treats a close without close_notify as an error.
  void send_close_notify() {
    if (tls_) tls_->send_close_notify();
  }
  void shutdown_write();
  void close();
  // Closes with RST instead of FIN.
  void reset();

 private:
  friend class Poller;

  void handle_events(std::uint32_t events);
  void update_registration(int operation);
  IoResult handle_write_result(std::ptrdiff_t result, std::size_t requested_size);

  IoResult read_plain(std::span<char> buffer) override;
  IoResult write_plain(std::span<const std::string_view> parts) override;
  bool is_socket_readable() const override { return is_readable_; }
  int get_error() const override { return error_; }
  IoResult fail(int error) override;

  Loop& loop_;
  Waker* owner_;
  Socket socket_;
  std::optional<TlsSession> tls_;
  int error_ = 0;
  bool is_readable_ = false;
  bool is_writable_ = true;
  bool has_peer_closed_ = false;
  bool has_hung_up_ = false;
};

}  // namespace herdgate::net
