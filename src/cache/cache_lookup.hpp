#pragma once

#include <vector>

#include "cache/cache_status.hpp"
#include "cache/context.hpp"
#include "cache/fill_leader.hpp"

namespace herdgate::cache {

class FillTask;

// One client's read through the cache: it hits, waits, or leads a fill. It is reusable.
class CacheLookup final : private FillLeader {
 public:
  CacheLookup(Mailbox& mailbox, Waker& owner) : owner_{owner}, notifier_{mailbox, owner} {
    waiter_.signal = notifier_.signal();
  }
  CacheLookup(const CacheLookup&) = delete;
  CacheLookup& operator=(const CacheLookup&) = delete;
  ~CacheLookup() { cancel(); }

  // The arguments must stay valid until the result is not `Wait`, or until `cancel`.
  CacheResult begin(const WorkerContextPtr& context, const RequestPtr& request, CacheStatus& status,
                    TimePoint now);
  CacheResult poll(TimePoint now);
  // When to poll again even if nothing wakes the owner.
  TimePoint get_deadline() const;
  void cancel();

  // What only a leader gets: 1xx responses, and leader-only fields. The owner clears them.
  std::vector<http::Head> informational_responses;
  http::Head leader_fields;

 private:
  Waker& owner() override { return owner_; }
  const SignalPtr& signal() const override { return notifier_.signal(); }
  bool has_waited() const override { return has_waited_; }
  void record_remote_wait() override { has_waited_ = true; }
  void add_informational_response(const http::Head& head) override;
  void leave_group() override;
  void complete_fill(FillResult&& result) override;
  void resume_waiting() override;

  CacheResult handle_result(coalesce::LookupResult result, TimePoint now);
  CacheResult finish_lookup(CacheResult result, TimePoint now);
  void start_fill(std::unique_ptr<coalesce::Flight> flight, FillLeader* leader, TimePoint now);

  Waker& owner_;
  Notifier notifier_;
  const WorkerContextPtr* context_ = nullptr;
  const RequestPtr* request_ = nullptr;
  CacheStatus* status_ = nullptr;
  coalesce::Shard* shard_ = nullptr;  // Set while the waiter may be in it.
  coalesce::Waiter waiter_;
  TimePoint started_at_;
  TimePoint deadline_ = never;
  bool has_waited_ = false;
  bool has_timed_out_ = false;
  TaskList* tasks_ = nullptr;
  FillTask* fill_ = nullptr;  // Set while this request leads it.
  CacheResult delivered_;     // By the fill.
};

}  // namespace herdgate::cache
