#pragma once

#include "cache/cache_lookup.hpp"
#include "http/request_handler.hpp"
#include "proxy/origin_pass.hpp"
#include "proxy/response_sender.hpp"

namespace herdgate::proxy {

// Runs a proxied request through its stages, which docs/architecture.md lists.
class ProxyHandler final : public http::RequestHandler {
 public:
  // `current_worker` is the thread's context for new requests. A reload replaces it.
  explicit ProxyHandler(const cache::WorkerContextPtr& current_worker) : current_worker_{current_worker} {}

  http::Head& get_request_head() override { return context_.request.acquire().head; }
  void start(http::ClientStream& stream, http::RequestBody& body, TimePoint now) override;
  void advance(TimePoint now) override;
  void reject(http::ClientStream& stream, const http::Problem& problem) override;
  void reset() override;

  TimePoint get_deadline() const override {
    return stage_ == Stage::looking_up ? lookup_.get_deadline() : never;
  }
  bool must_finish() const override;
  bool continue_upload() override { return sender_.continue_upload(); }
  std::size_t get_buffered_bytes() const override;
  bool blocks_origin_queue() const override;

 private:
  enum class Stage {
    idle,
    buffering_body,  // Of a POST or QUERY read, whose key includes it.
    looking_up,
    awaiting_length,  // Of a streaming body, for a range request.
    passing,
    responded,
  };

  void attach(http::ClientStream& stream, http::RequestBody* body, TimePoint now);
  void start_buffering_body(TimePoint now);
  void buffer_body(TimePoint now);
  void start_lookup(TimePoint now);
  void handle_lookup_result(cache::CacheResult result, TimePoint now);
  void handle_send_status(ResponseSender::Status status, TimePoint now);
  void bypass_cache(TimePoint now);
  void start_pass(TimePoint now);
  void send_error(const coalesce::ErrorResponse& error);

  const cache::WorkerContextPtr& current_worker_;
  Stage stage_ = Stage::idle;
  RequestContext context_;
  cache::CacheLookup lookup_{current_worker_->loop.mailbox(), context_.responder};
  OriginPass pass_{context_, current_worker_->loop.mailbox()};
  ResponseSender sender_{context_};
};

}  // namespace herdgate::proxy
