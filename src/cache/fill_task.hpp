#pragma once

#include "cache/origin_fill.hpp"

namespace herdgate::cache {

// Runs one flight through its stages: lease acquisition (with Redis), then OriginFill. It runs on its
// leader's thread, but the worker owns it, so it can outlive its leader.
class FillTask final : public Task, private Waker {
 public:
  explicit FillTask(FillContext fill);
  ~FillTask() override { release_resources(); }

  // The leader calls these three inside a TaskList::CallScope. They do not wake it.
  void start(TimePoint now);
  void handle_wait_timeout();
  void detach_leader();

  // Whether it is still querying Redis, or waiting for another replica.
  bool is_acquiring_lease() const { return fill_ && !origin_fill_; }

 private:
  void wake() override;
  // Returns the leader's owner if that must be woken.
  Waker* advance();
  void finish();
  void release_resources();

  TaskList& tasks_;
  std::optional<FillContext> fill_;  // Empty once finished.
  std::optional<OriginFill> origin_fill_;
};

}  // namespace herdgate::cache
