#include "net/loop.hpp"

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>

#include "net/asio.hpp"

namespace herdgate::net {
namespace {

void await_signal(const std::shared_ptr<asio::signal_set>& set, const std::function<void(int)>& handle) {
  set->async_wait([set, handle](ErrorCode error, int signal) {
    if (error) return;
    await_signal(set, handle);
    handle(signal);
  });
}

}  // namespace

Loop::Loop()
    : mailbox_{[this] { asio::post(context_->io, [this] { mailbox_.deliver(); }); }},
      context_{std::make_unique<Context>()} {
  context_->dns_lookups->loop = this;
}

Loop::~Loop() {
  DnsLookups& lookups = *context_->dns_lookups;
  const std::scoped_lock lock{lookups.mutex};
  lookups.loop = nullptr;
  lookups.waiting.clear();
}

void Loop::run() {
  const auto keep_running = asio::make_work_guard(context_->io);
  context_->io.run();
}

void Loop::stop() {
  context_->io.stop();
}

void Loop::post(std::move_only_function<void()> work) {
  asio::post(context_->io, std::move(work));
}

void Loop::on_signals(std::initializer_list<int> signals, const std::function<void(int)>& handle) {
  const auto set = std::make_shared<asio::signal_set>(context_->io);
  for (const int signal : signals) set->add(signal);
  await_signal(set, handle);
}

struct Timer::State : std::enable_shared_from_this<State> {
  State(Loop& loop, Waker& waker) : timer{loop.context().io}, owner{&waker} {}

  void arm() {
    armed_for = deadline;
    timer.expires_at(deadline);
    timer.async_wait([self = shared_from_this(), generation = ++arm_count](ErrorCode /*error*/) {
      // A cancelled wait may still complete without an error.
      if (generation == self->arm_count && self->owner != nullptr) self->fire();
    });
  }

  void fire() {
    if (std::exchange(armed_for, never) >= deadline) {
      has_expired = true;
      owner->wake();
    } else if (deadline != never) {
      arm();
    }
  }

  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer;
  Waker* owner;
  TimePoint deadline = never;
  TimePoint armed_for = never;
  unsigned arm_count = 0;
  bool has_expired = false;
};

Timer::Timer(Loop& loop, Waker& owner) : state_{std::make_shared<State>(loop, owner)} {}

Timer::~Timer() {  // NOLINT(bugprone-exception-escape): cancelling a timer cannot fail.
  state_->owner = nullptr;
  state_->timer.cancel();
}

void Timer::set(TimePoint deadline) {
  state_->deadline = deadline;
  state_->has_expired = false;
  if (deadline < state_->armed_for) state_->arm();
}

bool Timer::is_set() const {
  return state_->deadline != never;
}

bool Timer::has_expired() const {
  return state_->has_expired;
}

void Timer::rebind(Waker& owner) {
  state_->owner = &owner;
}

}  // namespace herdgate::net
