// Blocking sockets. An address is `127.0.0.1:80`, `[::1]:80` or `unix:/path`.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace herdgate::test {

class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket() { close(); }

  // Reads and writes on the result throw once they have waited for `wait_timeout`.
  static Socket connect(const std::string& address);
  // Holds the address, and refuses connections until listen().
  static Socket bind(const std::string& address);
  // Lets a child listen on this bound port, which no other process can then bind.
  void duplicate() const;
  void listen(int backlog = 1024) const;
  // A closed socket, once this one is shut down.
  Socket accept() const;
  std::string address() const;

  // False if the peer has gone.
  bool send(std::string_view bytes) const;
  // Sends what the socket takes without waiting, and returns the count.
  std::size_t try_send(std::string_view bytes) const;
  // Without its CRLF. Nothing if the stream ends first.
  std::optional<std::string> read_line();
  // Fewer bytes only if the stream ends first.
  std::string read(std::size_t count);
  // At least one byte, or none at the end of the stream.
  std::string read_some() { return is_at_eof() ? "" : read(buffer_.size()); }
  std::string read_to_end() { return read(std::string::npos); }
  // Waits for a byte or for the end of the stream.
  bool is_at_eof() { return buffer_.empty() && !fill(); }
  bool was_reset() const { return was_reset_; }

  // Lets reads wait for longer than `wait_timeout`.
  void disable_timeout() const;

  // With a small buffer, TCP soon tells the sender of each read.
  void shrink_receive_buffer() const;

  bool is_open() const { return fd_ >= 0; }
  void shutdown_write() const;
  // Wakes any thread that is blocked on this socket.
  void shut_down() const;
  void close();
  void reset();

 private:
  explicit Socket(int fd) : fd_{fd} {}
  bool fill();

  int fd_ = -1;
  std::string buffer_;
  bool was_reset_ = false;
};

std::string get_port(const std::string& address);

}  // namespace herdgate::test
