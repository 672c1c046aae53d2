#include "support/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/wait.hpp"

namespace herdgate::test {
namespace {

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof(sockaddr_storage);

  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage); }
  sockaddr_un& local() { return reinterpret_cast<sockaddr_un&>(storage); }
};

Endpoint parse_endpoint(const std::string& address) {
  Endpoint endpoint;
  if (address.starts_with("unix:")) {
    endpoint.local().sun_family = AF_UNIX;
    address.copy(endpoint.local().sun_path, sizeof(sockaddr_un::sun_path) - 1, 5);
    endpoint.size = sizeof(sockaddr_un);
    return endpoint;
  }
  auto host = address.substr(0, address.rfind(':'));
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), get_port(address).c_str(), &hints, &found) != 0) {
    throw std::runtime_error("not an address: " + address);
  }
  endpoint.size = found->ai_addrlen;
  std::memcpy(&endpoint.storage, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return endpoint;
}

void throw_if_failed(int result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
}

template <typename Value>
void set_option(int fd, int level, int name, const Value& value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

int open_socket(const Endpoint& endpoint) {
  const int fd = socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  throw_if_failed(fd, "socket");
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  return fd;
}

}  // namespace

std::string get_port(const std::string& address) {
  return address.substr(address.rfind(':') + 1);
}

Socket::Socket(Socket&& other) noexcept {
  *this = std::move(other);
}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(buffer_, other.buffer_);
  std::swap(was_reset_, other.was_reset_);
  return *this;
}

Socket Socket::connect(const std::string& address) {
  auto endpoint = parse_endpoint(address);
  Socket result{open_socket(endpoint)};
  const timeval timeout{.tv_sec = wait_timeout.count()};
  set_option(result.fd_, SOL_SOCKET, SO_RCVTIMEO, timeout);
  set_option(result.fd_, SOL_SOCKET, SO_SNDTIMEO, timeout);
  throw_if_failed(::connect(result.fd_, endpoint.raw(), endpoint.size), "connect to " + address);
  return result;
}

Socket Socket::bind(const std::string& address) {
  auto endpoint = parse_endpoint(address);
  Socket result{open_socket(endpoint)};
  throw_if_failed(::bind(result.fd_, endpoint.raw(), endpoint.size), "bind " + address);
  return result;
}

void Socket::duplicate() const {
  set_option(fd_, SOL_SOCKET, SO_REUSEADDR, 1);
}

void Socket::disable_timeout() const {
  set_option(fd_, SOL_SOCKET, SO_RCVTIMEO, timeval{});
  set_option(fd_, SOL_SOCKET, SO_SNDTIMEO, timeval{});
}

void Socket::shrink_receive_buffer() const {
  set_option(fd_, SOL_SOCKET, SO_RCVBUF, 64 * 1024);
}

void Socket::listen(int backlog) const {
  throw_if_failed(::listen(fd_, backlog), "listen");
}

Socket Socket::accept() const {
  return Socket{accept4(fd_, nullptr, nullptr, SOCK_CLOEXEC)};
}

std::string Socket::address() const {
  Endpoint endpoint;
  throw_if_failed(getsockname(fd_, endpoint.raw(), &endpoint.size), "getsockname");
  if (endpoint.storage.ss_family == AF_UNIX) return std::string{"unix:"} + endpoint.local().sun_path;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(endpoint.raw(), endpoint.size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string name = host.data();
  return (endpoint.storage.ss_family == AF_INET6 ? "[" + name + "]" : name) + ":" + port.data();
}

bool Socket::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto sent = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) throw std::runtime_error("the peer stopped reading");
    if (sent < 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

std::size_t Socket::try_send(std::string_view bytes) const {
  const auto sent = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return sent < 0 ? 0 : sent;
}

bool Socket::fill() {
  std::array<char, 65536> bytes;
  const auto received = recv(fd_, bytes.data(), bytes.size(), 0);
  if (received < 0 && errno == EAGAIN) throw std::runtime_error("timed out reading from the peer");
  if (received < 0) was_reset_ = true;
  if (received <= 0) return false;
  buffer_.append(bytes.data(), received);
  return true;
}

std::optional<std::string> Socket::read_line() {
  while (!buffer_.contains("\r\n")) {
    if (!fill()) return std::nullopt;
  }
  auto line = read(buffer_.find("\r\n"));
  buffer_.erase(0, 2);
  return line;
}

std::string Socket::read(std::size_t count) {
  while (buffer_.size() < count && fill()) {
  }
  auto bytes = buffer_.substr(0, count);
  buffer_.erase(0, count);
  return bytes;
}

void Socket::shutdown_write() const {
  shutdown(fd_, SHUT_WR);
}

void Socket::shut_down() const {
  shutdown(fd_, SHUT_RDWR);
}

void Socket::close() {
  if (is_open()) ::close(std::exchange(fd_, -1));
}

void Socket::reset() {
  set_option(fd_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  close();
}

}  // namespace herdgate::test
