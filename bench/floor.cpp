// The minimum work for a request: one read, and one write of a fixed response. It parses nothing.
// Usage: floor PORT BODY_BYTES

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <iostream>
#include <string>
#include <system_error>

namespace {

int check_result(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

int listen_on_loopback(std::uint16_t port) {
  const int listener = check_result(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int on = 1;
  check_result(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  check_result(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  check_result(listen(listener, SOMAXCONN), "listen");
  return listener;
}

void add_to_poller(int poller, int descriptor) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor}};
  check_result(epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
}

// The sockets block, so one write sends the whole response.
[[noreturn]] void serve(int listener, const std::string& response) {
  const int poller = check_result(epoll_create1(0), "epoll_create1");
  add_to_poller(poller, listener);
  std::array<epoll_event, 256> events{};
  std::array<char, 16384> request{};
  for (;;) {
    const int ready = epoll_wait(poller, events.data(), static_cast<int>(events.size()), -1);
    for (int i = 0; i < ready; ++i) {
      const int descriptor = events[i].data.fd;
      if (descriptor == listener) {
        add_to_poller(poller, check_result(accept(listener, nullptr, nullptr), "accept"));
      } else if (recv(descriptor, request.data(), request.size(), 0) <= 0 ||
                 send(descriptor, response.data(), response.size(), MSG_NOSIGNAL) < 0) {
        close(descriptor);
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: floor PORT BODY_BYTES\n";
    return 2;
  }
  const std::string body(std::stoul(argv[2]), 'x');
  serve(listen_on_loopback(static_cast<std::uint16_t>(std::stoul(argv[1]))),
        "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
} catch (const std::exception& error) {
  std::cerr << "floor: " << error.what() << '\n';
  return 1;
}
