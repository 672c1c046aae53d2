#pragma once

#include "cache/entry_writer.hpp"

namespace herdgate::cache {

// A fill's origin stage: sends the request, classifies the response headers, and passes a response that may
// be shared or stored to an EntryWriter.
class OriginFill {
 public:
  OriginFill(FillContext& fill, Waker& owner, TimePoint now);

  // Returns true once the fill is complete.
  bool advance();

 private:
  bool try_respond_without_fetch(TimePoint now);
  void start_fetch(TimePoint now);
  void poll_response_headers();
  void handle_response_headers();
  void classify_and_complete(http::Head& response, bool is_revalidated);
  void complete_flight(http::Head& response, const policy::Cacheability& cacheability, bool is_revalidated,
                       coalesce::ErrorResponse waiter_error);
  void fail(const coalesce::ErrorResponse& waiter_error, policy::UnshareableReason reason,
            CacheResult leader_response);
  void report_unshareable(coalesce::UnshareableOutcome outcome);

  FillContext& fill_;
  Waker& owner_;
  bool is_awaiting_headers_ = false;
  std::optional<http::Head> stale_head_;  // Set while revalidating.
  http::Head extra_fields_;               // Of the origin request.
  std::unique_ptr<origin::Fetch> fetch_;
  std::optional<EntryWriter> writer_;
};

}  // namespace herdgate::cache
