#include "net/poller.hpp"

#include <algorithm>

#include "net/stream.hpp"

namespace herdgate::net {

Poller::Poller(boost::asio::io_context& io) : set_{io, epoll_create1(EPOLL_CLOEXEC)} {
  await_events();
}

bool Poller::control(int operation, int descriptor, Stream& stream, bool polls_writable) {
  epoll_event event{EPOLLET | EPOLLIN | EPOLLRDHUP | (polls_writable ? EPOLLOUT : 0U), {&stream}};
  return epoll_ctl(set_.native_handle(), operation, descriptor, &event) == 0;
}

void Poller::cancel_pending_events(const Stream& stream) {
  for (epoll_event& event : pending_events_) {
    if (event.data.ptr == &stream) event.data.ptr = nullptr;
  }
}

void Poller::await_events() {
  set_.async_wait(boost::asio::posix::descriptor_base::wait_read, [this](boost::system::error_code error) {
    if (error) return;
    // Returning to Asio costs two system calls, so a busy loop handles several batches first.
    constexpr int max_events_per_iteration = 64;
    for (int total = 0, count = 1; count > 0 && total < max_events_per_iteration; total += count)
      count = dispatch_events();
    await_events();
  });
}

int Poller::dispatch_events() {
  const int count = epoll_wait(set_.native_handle(), events_.data(), static_cast<int>(events_.size()), 0);
  for (pending_events_ = std::span{events_}.first(std::max(count, 0)); !pending_events_.empty();) {
    const epoll_event event = pending_events_.front();
    pending_events_ = pending_events_.subspan(1);
    if (event.data.ptr != nullptr) static_cast<Stream*>(event.data.ptr)->handle_events(event.events);
  }
  return count;
}

}  // namespace herdgate::net
