#include "net/tls_session.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cerrno>

namespace herdgate::net {
namespace {

int to_bio_result(BIO* bio, IoResult io, int direction, std::size_t* size) {
  BIO_clear_retry_flags(bio);
  *size = io.size;
  // After a reported write error, OpenSSL 4 would refuse to read the peer's response or alert.
  if (io.size == 0 && (io.status == IoResult::Status::blocked || direction == BIO_FLAGS_WRITE))
    BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
  return io.size > 0 ? 1 : 0;
}

int read_bio(BIO* bio, char* bytes, std::size_t capacity, std::size_t* size) {
  return to_bio_result(bio, static_cast<Transport*>(BIO_get_data(bio))->read_plain({bytes, capacity}),
                       BIO_FLAGS_READ, size);
}

int write_bio(BIO* bio, const char* bytes, std::size_t count, std::size_t* size) {
  const std::string_view part{bytes, count};
  return to_bio_result(bio, static_cast<Transport*>(BIO_get_data(bio))->write_plain({&part, 1}),
                       BIO_FLAGS_WRITE, size);
}

const BIO_METHOD* get_bio_method() {
  static const BIO_METHOD* const instance = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "herdgate");
    BIO_meth_set_read_ex(method, read_bio);
    BIO_meth_set_write_ex(method, write_bio);
    BIO_meth_set_ctrl(method,
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }();
  return instance;
}

}  // namespace

TlsSession::TlsSession(Transport& transport, Ssl ssl) : transport_{transport}, ssl_{std::move(ssl)} {
  BIO* bio = BIO_new(get_bio_method());
  BIO_set_data(bio, &transport);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_.get(), bio, bio);
}

IoResult::Status TlsSession::handle_error(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ || (error == SSL_ERROR_WANT_WRITE && transport_.get_error() == 0))
    return IoResult::Status::blocked;
  // Only close_notify ends a stream cleanly. A bare FIN could be a truncation attack.
  if (error == SSL_ERROR_ZERO_RETURN) return IoResult::Status::closed;
  const long verify_result = SSL_get_verify_result(ssl_.get());
  if (error == SSL_ERROR_SSL && error_ == nullptr) {
    error_ = verify_result != X509_V_OK ? X509_verify_cert_error_string(verify_result)
                                        : ERR_reason_error_string(ERR_peek_error());
  }
  ERR_clear_error();
  return transport_.fail(transport_.get_error() != 0 ? transport_.get_error() : ECONNRESET).status;
}

bool TlsSession::is_certificate_bad() const {
  return SSL_get_verify_result(ssl_.get()) != X509_V_OK;
}

IoResult::Status TlsSession::perform_handshake() {
  const int result = SSL_do_handshake(ssl_.get());
  return result == 1 ? IoResult::Status::ok : handle_error(result);
}

bool TlsSession::has_buffered_records() const {
  return SSL_has_pending(ssl_.get()) == 1;
}

IoResult TlsSession::read(std::span<char> buffer) {
  // A transport error does not stop reading, since the peer's response or alert may be pending.
  if (error_ != nullptr) return {IoResult::Status::failed};
  has_input_ = false;
  IoResult io;
  while (io.status == IoResult::Status::ok && io.size < buffer.size()) {
    std::size_t size = 0;
    const int result = SSL_read_ex(ssl_.get(), buffer.data() + io.size, buffer.size() - io.size, &size);
    io = {result == 1 ? IoResult::Status::ok : handle_error(result), io.size + size};
    if (result == 1 && !transport_.is_socket_readable() && !has_buffered_records()) return io;
  }
  // The next read reports any status other than `blocked`. Flagging the socket as readable instead would
  // allow another socket read in this loop iteration, which a fast sender could repeat indefinitely.
  has_input_ = io.status != IoResult::Status::blocked;
  return io.size > 0 ? IoResult{IoResult::Status::ok, io.size} : io;
}

IoResult TlsSession::write(std::span<const std::string_view> parts) {
  if (transport_.get_error() != 0) return {IoResult::Status::failed};
  IoResult io;
  for (auto part : parts) {
    while (!part.empty()) {
      std::size_t size = 0;
      if (const int result = SSL_write_ex(ssl_.get(), part.data(), part.size(), &size); result != 1) {
        if (handle_error(result) == IoResult::Status::blocked) return {IoResult::Status::blocked, io.size};
        // The peer may have sent an alert before it closed.
        if (char next = 0; SSL_peek(ssl_.get(), &next, 1) != 1) handle_error(-1);
        return {IoResult::Status::failed, io.size};
      }
      io.size += size;
      part.remove_prefix(size);
    }
  }
  return io;
}

void TlsSession::send_close_notify() {
  if (transport_.get_error() != 0 || SSL_is_init_finished(ssl_.get()) == 0) return;
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

}  // namespace herdgate::net
