#pragma once

#include <utility>

#include "base/notifier.hpp"

namespace herdgate::coalesce {

// An owner whose loop the test runs.
class WakeupRecorder final : private Waker {
 public:
  const SignalPtr& signal() const { return notifier_.signal(); }

  // Since the previous call.
  bool was_woken() {
    mailbox_.deliver();
    return std::exchange(is_woken_, false);
  }

 private:
  void wake() override { is_woken_ = true; }

  Mailbox mailbox_{[] {}};
  Notifier notifier_{mailbox_, *this};
  bool is_woken_ = false;
};

}  // namespace herdgate::coalesce
