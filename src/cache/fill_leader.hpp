#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "coalesce/waiter.hpp"
#include "origin/fetch.hpp"

namespace herdgate::cache {

// The leader's own fetch, whose response is unshareable. Its headers have arrived.
struct UnsharedResponse {
  std::unique_ptr<origin::Fetch> fetch;
};

using CacheResult = std::variant<coalesce::Wait, coalesce::CachedResponse, UnsharedResponse, coalesce::Pass,
                                 coalesce::ErrorResponse>;

struct FillResult {
  CacheResult response;
  Duration origin_time{};
  std::optional<policy::UnshareableReason> reason;  // Set if `response` is the origin's.
  bool is_revalidated = false;
  bool is_stored = false;
  std::unique_ptr<http::Head> leader_fields;  // Removed from the shared entry. Usually null.
};

// The request that leads a fill. No call here wakes its owner.
class FillLeader {
 public:
  virtual Waker& owner() = 0;
  virtual const SignalPtr& signal() const = 0;
  virtual bool has_waited() const = 0;
  virtual void record_remote_wait() = 0;
  virtual void add_informational_response(const http::Head& head) = 0;
  // Must precede Shard::complete_flight, so that the leader does not also get a waiter's result.
  virtual void leave_group() = 0;
  // Each of these two ends the leadership.
  virtual void complete_fill(FillResult&& result) = 0;
  virtual void resume_waiting() = 0;

 protected:
  ~FillLeader() = default;
};

}  // namespace herdgate::cache
