// Delivers readiness events to a loop's streams. Asio needs a system call for each wait, which costs a tenth
// of a cache hit. Here each socket is registered once, edge-triggered, and Asio waits on the epoll set.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <span>

namespace herdgate::net {

class Stream;

class Poller {
 public:
  explicit Poller(boost::asio::io_context& io);

  // `operation` is as for epoll_ctl. False if it failed.
  bool control(int operation, int descriptor, Stream& stream, bool polls_writable);
  // Discards the undelivered events of a stream that is closing its socket.
  void cancel_pending_events(const Stream& stream);

 private:
  void await_events();
  int dispatch_events();

  boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type> set_;
  std::array<epoll_event, 256> events_{};
  std::span<epoll_event> pending_events_;
};

}  // namespace herdgate::net
