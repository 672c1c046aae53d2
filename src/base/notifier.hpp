// Wake-then-poll. Only Redis calls and DNS look-ups pass a result to a callback. Every other event wakes its
// owner, which polls its state, so a spurious wake-up is safe. A wake-up always comes from the owner's loop,
// never from inside a call that the owner made, so the owner may destroy any object, including itself.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace herdgate {

class Waker {
 public:
  virtual void wake() = 0;

 protected:
  ~Waker() = default;
};

class Mailbox;

// Wakes an owner from any thread.
class Signal : public std::enable_shared_from_this<Signal> {
 public:
  Signal(Mailbox& mailbox, Waker& owner) : mailbox_{mailbox}, owner_{&owner} {}

  void raise();
  // These two run only on the mailbox's thread. With a null `owner`, `deliver` wakes nothing.
  void set_owner(Waker* owner) { owner_ = owner; }
  void deliver();

 private:
  Mailbox& mailbox_;
  Waker* owner_;
  std::atomic<bool> raised_ = false;
};

using SignalPtr = std::shared_ptr<Signal>;

// The owner's handle to a signal. After its destruction, raising the signal has no effect.
class Notifier {
 public:
  Notifier(Mailbox& mailbox, Waker& owner) : signal_{std::make_shared<Signal>(mailbox, owner)} {}
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier() { signal_->set_owner(nullptr); }

  const SignalPtr& signal() const { return signal_; }
  void notify() const { signal_->raise(); }
  void rebind(Waker& owner) { signal_->set_owner(&owner); }

 private:
  SignalPtr signal_;
};

// One thread's queue of raised signals. Signals that are raised together cause one `schedule` call.
class Mailbox {
 public:
  // `schedule` must make the mailbox's thread call `deliver`.
  explicit Mailbox(std::function<void()> schedule) : schedule_{std::move(schedule)} {}

  void enqueue(SignalPtr signal);
  void deliver();

 private:
  std::function<void()> schedule_;
  std::mutex mutex_;
  std::vector<SignalPtr> raised_;
  std::vector<SignalPtr> delivering_;
};

// Signals collected under a lock. Declare it before the lock guard: its destructor raises them.
class Wakeups {
 public:
  Wakeups() = default;
  Wakeups(const Wakeups&) = delete;
  Wakeups& operator=(const Wakeups&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): signals_ owns each signal, so shared_from_this cannot throw.
  ~Wakeups() {
    for (const auto& signal : signals_) signal->raise();
  }

  void add(SignalPtr signal) { signals_.push_back(std::move(signal)); }

 private:
  std::vector<SignalPtr> signals_;
};

}  // namespace herdgate
