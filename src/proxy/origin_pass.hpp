#pragma once

#include "fleet/purge_log.hpp"
#include "origin/fetch.hpp"
#include "proxy/request_context.hpp"

namespace herdgate::proxy {

// The stage that sends a request to the origin unchanged, and purges after a write.
class OriginPass {
 public:
  OriginPass(RequestContext& context, Mailbox& mailbox)
      : context_{context}, notifier_{mailbox, context.responder} {}

  void start(TimePoint now);
  // Returns null until the fetch has responded or failed, and this replica has applied any purge.
  std::unique_ptr<origin::Fetch> poll();
  // Abandons the request. A write that was sent still triggers its purge.
  void cancel();

  // Null unless the response's headers are pending, or its purge is.
  const origin::Fetch* fetch() const { return fetch_.get(); }
  bool is_awaiting_response() const { return fetch_ && !has_outcome_; }

 private:
  bool await_outcome();
  void update_marker();
  void purge_after_write(const http::Head* response);

  RequestContext& context_;
  Notifier notifier_;
  std::unique_ptr<origin::Fetch> fetch_;
  std::shared_ptr<fleet::PurgeCompletion> purge_;
  bool has_outcome_ = false;
};

}  // namespace herdgate::proxy
