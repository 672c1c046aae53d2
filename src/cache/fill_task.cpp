#include "cache/fill_task.hpp"

#include "base/assert.hpp"
#include "cache/lease_acquisition.hpp"

namespace herdgate::cache {

FillTask::FillTask(FillContext fill) : tasks_{fill.worker->tasks}, fill_{std::move(fill)} {
  fill_->worker->counters.flights.add();
}

void FillTask::start(TimePoint now) {
  Waker& waker = *this;
  if (fill_->worker->lease_client != nullptr) {
    fill_->lease = std::make_unique<fleet::Lease>(fill_->worker->get_lease_services(), *fill_->request,
                                                  *fill_->flight, waker);
  } else {
    origin_fill_.emplace(*fill_, waker, now);
  }
  advance();
}

void FillTask::handle_wait_timeout() {
  HERDGATE_ASSERT(is_acquiring_lease());
  fill_->lease->handle_wait_timeout();
  advance();
}

void FillTask::detach_leader() {
  fill_->leader = nullptr;
  // A wait for another replica is useless without a leader. The next waiter, if any, resumes it.
  if (!fill_->flight->may_have_waiters() || (is_acquiring_lease() && fill_->lease->has_waited())) finish();
}

void FillTask::wake() {
  const TaskList::CallScope call_scope{tasks_};
  if (Waker* leader = advance()) leader->wake();
}

Waker* FillTask::advance() {
  HERDGATE_ASSERT(fill_ && (origin_fill_ || fill_->lease));
  bool is_done = false;
  if (is_acquiring_lease()) {
    const auto now = Clock::now();
    const auto status = advance_lease_acquisition(*fill_, now);
    is_done = status == AcquisitionStatus::flight_completed;
    if (status == AcquisitionStatus::fetch_from_origin)
      origin_fill_.emplace(*fill_, static_cast<Waker&>(*this), now);
  }
  if (origin_fill_) is_done = origin_fill_->advance();
  Waker* leader = std::exchange(fill_->pending_wakeup, nullptr);
  if (is_done) finish();
  return leader;
}

// Resources are released before the leader is woken, since its next request may need the origin connection.
void FillTask::finish() {
  HERDGATE_ASSERT(fill_->leader == nullptr);
  release_resources();
  tasks_.finish(*this);
}

void FillTask::release_resources() {
  if (!fill_) return;
  origin_fill_.reset();
  // The counter drops last, since a drain ends when it is zero.
  observe::Counters& counters = fill_->worker->counters;
  fill_.reset();
  counters.flights.add(-1);
}

}  // namespace herdgate::cache
