#pragma once

#include <functional>
#include <memory>

#include "base/notifier.hpp"
#include "base/time.hpp"

namespace herdgate::net {

class InputBuffer;

// One thread's event loop. Objects created for a loop are used only on its thread.
class Loop {
 public:
  struct Context;

  // The buffer for every read on the thread, so that an idle connection holds no buffer.
  struct Scratch {
    static constexpr std::size_t size = std::size_t{128} * 1024;
    std::unique_ptr<char[]> bytes = std::make_unique_for_overwrite<char[]>(size);
    InputBuffer* owner = nullptr;  // The input buffer with unconsumed bytes in `bytes`.
  };

  Loop();
  ~Loop();

  void run();
  // These two may be called from any thread.
  void stop();
  void post(std::move_only_function<void()> work);

  // Calls `handle` on this loop for each later delivery of one of `signals`.
  void on_signals(std::initializer_list<int> signals, const std::function<void(int)>& handle);

  Mailbox& mailbox() { return mailbox_; }
  Scratch& scratch() { return scratch_; }
  Context& context() { return *context_; }

 private:
  Mailbox mailbox_;
  Scratch scratch_;
  std::unique_ptr<Context> context_;
};

// Wakes its owner at a deadline. Moving the deadline later costs a store, not a system call.
class Timer {
 public:
  Timer(Loop& loop, Waker& owner);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void set(TimePoint deadline);
  bool is_set() const;
  // Whether the owner has been woken for the present deadline.
  bool has_expired() const;
  void rebind(Waker& owner);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace herdgate::net
