#include "net/stream.hpp"

#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <boost/container/static_vector.hpp>

#include "base/assert.hpp"
#include "net/asio.hpp"

namespace herdgate::net {

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(ssl_, other.ssl_);
  return *this;
}

Socket::~Socket() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Stream::adopt(Socket socket) {
  close();
  socket_ = std::move(socket);
  if (socket_.ssl_) start_tls(std::move(socket_.ssl_));
  update_registration(EPOLL_CTL_ADD);
}

Socket Stream::release() {
  update_registration(EPOLL_CTL_DEL);
  Socket socket = std::move(socket_);
  if (tls_) socket.ssl_ = std::move(*tls_).release();
  close();
  return socket;
}

void Stream::start_tls(Ssl ssl) {
  HERDGATE_ASSERT(!is_secure());
  tls_.emplace(static_cast<Transport&>(*this), std::move(ssl));
}

void Stream::update_registration(int operation) {
  if (!loop_.context().poller.control(operation, socket_.descriptor_, *this, !is_writable_)) fail(errno);
}

void Stream::connect(const Endpoint& endpoint) {
  close();
  const auto target = to_asio(endpoint);
  const int family = target.protocol().family();
  socket_ = Socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  const int on = 1;
  if (socket_ && family != AF_UNIX) setsockopt(socket_.descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (!socket_ ||
      (::connect(socket_.descriptor_, target.data(), static_cast<socklen_t>(target.size())) != 0 &&
       errno != EINPROGRESS)) {
    fail(errno);
    return;
  }
  is_writable_ = false;
  update_registration(EPOLL_CTL_ADD);
}

IoResult::Status Stream::poll_connect() {
  if (error_ != 0) return IoResult::Status::failed;
  if (!is_writable_) return IoResult::Status::blocked;
  socklen_t size = sizeof error_;
  getsockopt(socket_.descriptor_, SOL_SOCKET, SO_ERROR, &error_, &size);
  if (error_ != 0) return IoResult::Status::failed;
  if (!tls_) return IoResult::Status::ok;
  const auto status = tls_->perform_handshake();
  // The handshake may also have read the peer's first application data.
  if (status == IoResult::Status::ok && tls_->has_buffered_records()) is_readable_ = true;
  return status == IoResult::Status::closed ? fail(ECONNRESET).status : status;
}

void Stream::handle_events(std::uint32_t events) {
  has_hung_up_ = has_hung_up_ || (events & (EPOLLERR | EPOLLHUP)) != 0;
  has_peer_closed_ = has_peer_closed_ || has_hung_up_ || (events & EPOLLRDHUP) != 0;
  is_readable_ = is_readable_ || has_peer_closed_ || (events & EPOLLIN) != 0;
  if (!is_writable_ && (has_hung_up_ || (events & EPOLLOUT) != 0)) {
    is_writable_ = true;
    is_readable_ = is_readable_ || is_secure();  // The TLS handshake may have blocked a read on a write.
    update_registration(EPOLL_CTL_MOD);
  }
  owner_->wake();
}

IoResult Stream::read_plain(std::span<char> buffer) {
  if (!is_readable_) return {IoResult::Status::blocked};
  const auto size = ::recv(socket_.descriptor_, buffer.data(), buffer.size(), 0);
  if (size == 0) return {IoResult::Status::closed};
  if (size < 0 && errno != EAGAIN) return fail(errno);
  // A short read has drained the socket, unless a FIN arrived with the data.
  is_readable_ = size > 0 && size < std::ssize(buffer) && has_peer_closed_;
  if (size < 0) return {IoResult::Status::blocked};
  // More data may be pending. Re-arming moves the stream to the back of the ready list.
  if (size == std::ssize(buffer)) update_registration(EPOLL_CTL_MOD);
  return {IoResult::Status::ok, static_cast<std::size_t>(size)};
}

IoResult Stream::write_plain(std::span<const std::string_view> parts) {
  if (!is_writable_) return {IoResult::Status::blocked};
  boost::container::static_vector<iovec, 4> buffers;
  std::size_t total = 0;
  for (const auto part : parts) {
    if (!part.empty()) buffers.push_back({const_cast<char*>(part.data()), part.size()});
    total += part.size();
  }
  const msghdr message{.msg_iov = buffers.data(), .msg_iovlen = buffers.size()};
  const auto result = buffers.size() == 1
                          ? ::send(socket_.descriptor_, buffers.front().iov_base, total, MSG_NOSIGNAL)
                          : ::sendmsg(socket_.descriptor_, &message, MSG_NOSIGNAL);
  return handle_write_result(result, total);
}

IoResult Stream::write_file(std::string_view head, http::FileLocation file, std::size_t size) {
  HERDGATE_ASSERT(!is_secure());
  if (!is_writable_) return {IoResult::Status::blocked};
  IoResult io;
  if (!head.empty())
    io = handle_write_result(::send(socket_.descriptor_, head.data(), head.size(), MSG_NOSIGNAL | MSG_MORE),
                             head.size());
  if (io.status != IoResult::Status::ok) return io;
  off_t offset = file.offset;
  io = handle_write_result(::sendfile(socket_.descriptor_, file.descriptor, &offset, size), size);
  io.size += head.size();
  return io;
}

IoResult Stream::handle_write_result(std::ptrdiff_t result, std::size_t requested_size) {
  if (result < 0 && errno != EAGAIN) return fail(errno);
  const auto size = static_cast<std::size_t>(std::max<std::ptrdiff_t>(result, 0));
  if (size == requested_size) return {IoResult::Status::ok, size};
  is_writable_ = false;
  update_registration(EPOLL_CTL_MOD);
  return {IoResult::Status::blocked, size};
}

std::size_t Stream::get_unacknowledged_bytes() const {
  int size = 0;
  ioctl(socket_.descriptor_, TIOCOUTQ, &size);
  return size;
}

bool Stream::has_input() const {
  int size = 0;
  ioctl(socket_.descriptor_, FIONREAD, &size);
  return size > 0;
}

IoResult Stream::fail(int error) {
  error_ = error;
  is_readable_ = is_writable_ = has_hung_up_ = true;
  return {IoResult::Status::failed};
}

void Stream::shutdown_write() {
  send_close_notify();
  ::shutdown(socket_.descriptor_, SHUT_WR);
}

void Stream::close() {
  loop_.context().poller.cancel_pending_events(*this);
  const Socket closing = std::move(socket_);
  tls_.reset();
  error_ = 0;
  is_readable_ = has_peer_closed_ = has_hung_up_ = false;
  is_writable_ = true;
}

void Stream::reset() {
  const linger no_linger{1, 0};
  setsockopt(socket_.descriptor_, SOL_SOCKET, SO_LINGER, &no_linger, sizeof no_linger);
  close();
}

}  // namespace herdgate::net
