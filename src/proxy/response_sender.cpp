#include "proxy/response_sender.hpp"

#include "policy/client_content.hpp"
#include "policy/location.hpp"
#include "store/tags.hpp"

namespace herdgate::proxy {
namespace {

using Kind = http::ContentSelection::Kind;

bool has_failed(http::BodySource& body) {
  return body.peek().state == http::BodyChunk::State::failed;
}

}  // namespace

ResponseSender::Status ResponseSender::send_cached(coalesce::CachedResponse&& response,
                                                   const http::Head& leader_fields, TimePoint now) {
  cached_ = std::move(response);
  leader_fields_ = &leader_fields;
  return resume(now);
}

ResponseSender::Status ResponseSender::resume(TimePoint now) {
  const store::Entry& entry = *cached_.entry;
  const policy::Request& request = *context_.request;
  http::BodySource* body = cached_.reader.get();
  std::optional<std::uint64_t> length;
  if (body == nullptr) {
    entry_body_ = http::BufferBody{entry.body->bytes(), entry.body->get_file_location()};
    body = &entry_body_;
    length = entry.body->bytes().size();
  } else if (has_failed(*body)) {
    send_error({origin::incomplete_response_body});
    return Status::sent;
  } else {
    const auto extent = cached_.reader->get_extent();
    length = extent.length;
    if (policy::requests_range(request.head, entry.status)) {
      // A range must not cost the origin a whole body that will not be stored.
      if (!extent.is_retained || extent.has_trailers) return Status::needs_origin;
      if (!length) return Status::needs_length;
    }
  }

  http::ResponseHead head{.status = entry.status, .stored_block = entry.head(), .fields = leader_fields_};
  http::ContentSelection selection;
  if (request.head.has(http::client_conditions)) {
    parsed_head_.read_response(entry.head());
    const auto selected =
        policy::select_client_content(request.head, parsed_head_, length, true, get_wall_time());
    const bool may_pass =
        !request.request_cache_control.only_if_cached && cached_.reuse != policy::Reuse::if_error;
    if (!selected && may_pass) return Status::needs_origin;
    selection = selected.value_or(selection);
  }
  if (selection.kind != Kind::full) {
    for (const http::Field field : *leader_fields_) parsed_head_.add(field.id, field.name, field.value);
    head.fields = &parsed_head_;
  }
  const NumberText age{to_seconds(entry.freshness.get_age(now))};
  head.extra_fields.emplace_back("Age", age);
  send_content(head, selection, length, *body);
  return Status::sent;
}

// The fill was a full GET on behalf of waiters that cannot use its response. If that changed the outcome, the
// request is sent again unchanged.
ResponseSender::Status ResponseSender::send_unshared(std::unique_ptr<origin::Fetch> fetch) {
  fetch_ = std::move(fetch);
  const policy::Request& request = *context_.request;
  if (policy::may_accept_only_partial(request, fetch_->head().status)) {
    context_.cache_status.reason = policy::UnshareableReason::none;
    return Status::needs_origin;
  }
  std::optional<http::ContentSelection> selection{std::in_place};
  if (request.head.has(http::client_conditions)) {
    const auto length = fetch_->get_content_length();
    const bool can_slice = policy::is_full_range(request.head) ||
                           (fetch_->peek().state == http::BodyChunk::State::complete && length);
    selection =
        policy::select_client_content(request.head, fetch_->head(), length, can_slice, get_wall_time());
  }
  if (!selection) return Status::needs_origin;
  send_fetched(*selection);
  return Status::sent;
}

void ResponseSender::send_passed(std::unique_ptr<origin::Fetch> fetch) {
  fetch_ = std::move(fetch);
  send_fetched({});
}

void ResponseSender::send_fetched(const http::ContentSelection& selection) {
  context_.cache_status.origin_time = fetch_->get_latency();
  if (has_failed(*fetch_)) return send_error({fetch_->problem()});
  http::Head& response = fetch_->head();
  // After the purge for a write, which needs these tags and the origin's spelling of its URLs.
  response.remove(store::tag_headers);
  policy::rewrite_origin_urls(response, *context_.request);
  http::ResponseHead head{.status = response.status,
                          .reason = response.reason,
                          .fields = &response,
                          .is_event_stream = policy::is_event_stream(response)};
  send_content(head, selection, fetch_->get_content_length(), *fetch_);
}

void ResponseSender::send_content(http::ResponseHead& head, const http::ContentSelection& selection,
                                  std::optional<std::uint64_t> length, http::BodySource& body) {
  record_response(head);
  if (selection.kind == Kind::full) return context_.responder.send(head, length, body);
  std::string content_range;
  http::apply_selection(head, selection, length.value_or(0), content_range);
  if (selection.kind == Kind::not_modified) return context_.responder.send(head, length, body);
  if (selection.kind == Kind::unsatisfiable) return context_.responder.send(head, "");
  context_.responder.send(head, selection.size, slice_.emplace(body, selection.offset, selection.size));
}

void ResponseSender::send_error(const coalesce::ErrorResponse& error) {
  context_.cache_status.result = observe::RequestResult::error;
  context_.cache_status.is_stored = false;
  http::ResponseHead head;
  record_response(head);
  if (!error.retry_after.empty()) head.extra_fields.emplace_back("Retry-After", error.retry_after);
  context_.responder.send(error.problem, std::move(head));
}

// TRACE is rejected because its response would reflect the request's credentials.
void ResponseSender::respond_as_final_recipient() {
  if (context_.request->head.method == "TRACE") {
    return send_error(
        {http::Problem::bad_request("Max-Forwards is 0, and herdgate does not implement TRACE", 405)});
  }
  http::ResponseHead head{.status = 200, .reason = "OK"};
  record_response(head);
  context_.responder.send(head, "");
}

// Adds Cache-Status to `head`, and updates the route's counters.
void ResponseSender::record_response(http::ResponseHead& head) {
  const cache::CacheStatus& status = context_.cache_status;
  cache_status_text_.clear();
  status.format(cache_status_text_);
  if (!cache_status_text_.empty()) head.extra_fields.emplace_back("Cache-Status", cache_status_text_);
  observe::RouteCounters& counters = context_.worker->get_route_counters(*context_.request->route);
  counters.requests[std::to_underlying(status.result)].add();
  counters.request_time.add(Clock::now() - context_.started_at);
  if (status.reason != policy::UnshareableReason::none)
    counters.unshared[std::to_underlying(status.reason)].add();
}

void ResponseSender::reset() {
  cached_.entry.reset();
  cached_.reader.reset();
  fetch_.reset();
}

}  // namespace herdgate::proxy
