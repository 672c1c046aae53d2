#pragma once

#include "http/conditional.hpp"
#include "origin/fetch.hpp"
#include "proxy/request_context.hpp"

namespace herdgate::proxy {

// The last stage: applies the client's conditions and range, adds Cache-Status, counts the response and sends
// it. It owns the body's source until the request ends.
class ResponseSender {
 public:
  enum class Status {
    sent,
    needs_length,  // The client wants a range of a body whose length is not known yet. Call `resume` later.
    needs_origin,  // The response cannot serve this request, which must be passed to the origin.
  };

  explicit ResponseSender(RequestContext& context) : context_{context} {}

  // `leader_fields` must stay valid until the response is sent.
  Status send_cached(coalesce::CachedResponse&& response, const http::Head& leader_fields, TimePoint now);
  Status resume(TimePoint now);
  // For the unshareable response to this request's own fill.
  Status send_unshared(std::unique_ptr<origin::Fetch> fetch);
  // For a passed request's response or failure.
  void send_passed(std::unique_ptr<origin::Fetch> fetch);
  void send_error(const coalesce::ErrorResponse& error);
  // Responds to a request whose Max-Forwards has reached zero.
  void respond_as_final_recipient();
  void reset();

  bool continue_upload() { return fetch_ && fetch_->continue_upload(); }
  // Whether an origin connection transfers the body at this client's rate.
  bool throttles_origin() const {
    return fetch_ || (cached_.reader && !cached_.reader->get_extent().is_retained);
  }

 private:
  void send_fetched(const http::ContentSelection& selection);
  void send_content(http::ResponseHead& head, const http::ContentSelection& selection,
                    std::optional<std::uint64_t> length, http::BodySource& body);
  void record_response(http::ResponseHead& head);

  RequestContext& context_;
  coalesce::CachedResponse cached_;
  const http::Head* leader_fields_ = nullptr;
  std::unique_ptr<origin::Fetch> fetch_;
  http::Head parsed_head_;  // Of the entry, for a request with conditions or a range.
  http::BufferBody entry_body_;
  std::optional<http::BodySlice> slice_;
  std::string cache_status_text_;
};

}  // namespace herdgate::proxy
