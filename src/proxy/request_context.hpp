#pragma once

#include "cache/cache_status.hpp"
#include "cache/context.hpp"
#include "http/responder.hpp"

namespace herdgate::proxy {

// Reuses one policy::Request for request after request, unless a fill still refers to the previous one.
class ReusableRequest {
 public:
  policy::Request& acquire() {
    if (shared_.use_count() != 1) {
      auto created = std::make_shared<policy::Request>();
      request_ = created.get();
      shared_ = std::move(created);
    }
    return *request_;
  }
  // Frees a request that has a body, which is too large to keep in an idle handler.
  void release() {
    if (!request_->body.empty()) shared_.reset();
  }

  policy::Request& operator*() const { return *request_; }
  policy::Request* operator->() const { return request_; }
  const cache::RequestPtr& shared() const { return shared_; }

 private:
  cache::RequestPtr shared_;
  policy::Request* request_ = nullptr;
};

// The state that all stages of one request share.
struct RequestContext {
  cache::WorkerContextPtr worker;  // With the settings under which the request started.
  ReusableRequest request;
  http::RequestBody* body = nullptr;  // Null if the request was rejected before its headers were complete.
  http::Responder responder;          // Also the owner that asynchronous work wakes.
  cache::CacheStatus cache_status;
  TimePoint started_at;
};

}  // namespace herdgate::proxy
