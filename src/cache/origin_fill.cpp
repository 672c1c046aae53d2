#include "cache/origin_fill.hpp"

#include "cache/sharing_log.hpp"
#include "http/conditional.hpp"
#include "policy/header_patterns.hpp"
#include "policy/rewrite.hpp"

namespace herdgate::cache {

using http::Name;

OriginFill::OriginFill(FillContext& fill, Waker& owner, TimePoint now) : fill_{fill}, owner_{owner} {
  if (try_respond_without_fetch(now)) return;
  if (store::EntryPtr& stale = fill_.flight->stale_entry) {
    const bool is_hard_purged =
        fill_.worker->coalescer.purges().get_status_since(
            fill_.flight->stale_sequence, fill_.request->key.text, stale->tags()) == store::PurgeStatus::hard;
    if (policy::may_revalidate(*fill_.request, is_hard_purged)) {
      stale_head_.emplace().read_response(stale->head());
      if (!http::has_validator(*stale_head_)) stale_head_.reset();
    }
    if (is_hard_purged) stale.reset();
  }
  start_fetch(now);
}

bool OriginFill::advance() {
  poll_response_headers();
  return !is_awaiting_headers_ && (!writer_ || writer_->advance());
}

// Handles `only-if-cached` and `max-stale` after the Redis look-up, which may have returned a stale entry.
// Returns true if the leader has a response and no origin request is needed.
bool OriginFill::try_respond_without_fetch(TimePoint now) {
  constexpr http::Problem not_cached{504, "proxy_internal_response",
                                     "the request said only-if-cached, and no response is cached"};
  const http::CacheControl& directives = fill_.request->request_cache_control;
  if (fill_.leader == nullptr || (!directives.only_if_cached && !directives.max_stale)) return false;
  auto stored = fill_.shard().find_stale_if_error(*fill_.request, now);
  if (stored && stored->reuse >= policy::Reuse::max_stale) {
    fill_.remove_leader_from_group();
    fill_.deliver({std::move(*stored)});
  } else if (directives.only_if_cached) {
    fill_.deliver({coalesce::ErrorResponse{not_cached}});
  }
  return fill_.leader == nullptr;
}

// The fetch is shared, so each client's HEAD, conditions and range are applied to its result instead.
void OriginFill::start_fetch(TimePoint now) {
  origin::OriginRequest origin_request{
      &fill_.request->head,
      "GET",
      {Name::if_modified_since, Name::if_none_match, Name::if_range, Name::expect}};
  if (fill_.request->is_keyed_by_body()) {
    origin_request.method = fill_.request->head.method;
    origin_request.body = fill_.request->body;
  }
  if (http::has_byte_range(fill_.request->head))
    origin_request.omitted_fields = origin_request.omitted_fields | Name::range;
  extra_fields_.clear();
  origin_request.extra_fields = &extra_fields_;
  if (stale_head_) http::add_conditions(extra_fields_, *stale_head_);
  for (const http::Field field : fill_.request->withheld) {
    if (policy::contains_header(fill_.flight->selector->names(), field.name)) {
      extra_fields_.add(field.id, field.name, field.value);
    }
  }
  is_awaiting_headers_ = true;
  fetch_.reset();
  fetch_ = std::make_unique<origin::Fetch>(fill_.worker->get_pool(*fill_.request->route), owner_,
                                           origin_request, now);
}

void OriginFill::poll_response_headers() {
  while (is_awaiting_headers_) {
    switch (fetch_->poll()) {
      case origin::Fetch::Status::pending: return;
      case origin::Fetch::Status::responded: handle_response_headers(); break;
      case origin::Fetch::Status::informational:
        if (fill_.leader != nullptr) fill_.leader->add_informational_response(fetch_->head());
        fill_.schedule_leader_wakeup();
        break;
      case origin::Fetch::Status::failed:
        is_awaiting_headers_ = false;
        fail({fetch_->problem()}, policy::UnshareableReason::none,
             coalesce::ErrorResponse{fetch_->problem()});
    }
  }
}

void OriginFill::handle_response_headers() {
  const bool is_revalidated = stale_head_ && fetch_->head().status == 304;
  if (is_revalidated) {
    if (!http::validates_stored_response(fetch_->head(), *stale_head_)) {
      stale_head_.reset();
      return start_fetch(Clock::now());
    }
    http::update_stored_headers(*stale_head_, fetch_->head());
  }
  http::Head& response = is_revalidated ? *stale_head_ : fetch_->head();
  // The response depends on a header that this fetch withheld, so it is the wrong variant for the request.
  if (auto names = policy::find_withheld_vary(response, *fill_.request, *fill_.flight->selector);
      !names.empty()) {
    fill_.flight->selector = fill_.flight->selector->merge(policy::Selector::Scope::none, std::move(names));
    stale_head_.reset();
    return start_fetch(Clock::now());
  }
  is_awaiting_headers_ = false;
  classify_and_complete(response, is_revalidated);
}

void OriginFill::classify_and_complete(http::Head& response, bool is_revalidated) {
  const policy::Request& request = *fill_.request;
  const coalesce::Flight& flight = *fill_.flight;
  policy::Cacheability cacheability = policy::classify_response(request, response, fetch_->timing());
  policy::strip_conflicting_set_cookie(response, request);
  auto waiter_error =
      coalesce::ErrorResponse::make_waiter_error(response.status, response.get(Name::retry_after));
  if (policy::is_origin_error(response.status, cacheability.response_class)) {
    auto fallback = fill_.shard().find_stale_if_error(request, Clock::now());
    const auto action =
        policy::select_error_action(request, fallback.has_value(), flight.stale_entry != nullptr);
    if (action == policy::ErrorAction::serve_stale)
      return fail(waiter_error, policy::UnshareableReason::status, std::move(*fallback));
    if (action == policy::ErrorAction::treat_as_failure)
      cacheability = {policy::ResponseClass::origin_failure, policy::UnshareableReason::status};
  }
  const bool replaces_public_entry =
      flight.stale_entry && flight.stale_entry->selector->scope() == policy::Selector::Scope::none;
  cacheability = policy::apply_key_state(
      std::move(cacheability), request, response.status,
      {*flight.selector, !flight.fleet_state.is_selector_known, replaces_public_entry});
  log_response_headers(request, response, cacheability);
  if (const auto vary = cacheability.selector ? nullptr : policy::find_new_vary(response, *flight.selector)) {
    fill_.shard().record_vary(request.key, vary);
  }
  complete_flight(response, cacheability, is_revalidated, std::move(waiter_error));
}

void OriginFill::complete_flight(http::Head& response, const policy::Cacheability& cacheability,
                                 bool is_revalidated, coalesce::ErrorResponse waiter_error) {
  fill_.remove_leader_from_group();
  const bool is_shareable = cacheability.response_class == policy::ResponseClass::shareable;
  if (is_shareable || cacheability.is_storable || is_revalidated) {
    writer_.emplace(fill_, *fetch_, owner_).start(response, cacheability, is_revalidated);
  }
  if (is_shareable) return;

  fill_.evict_stale_if_replaced({.response_class = cacheability.response_class,
                                 .reason = cacheability.reason,
                                 .status = response.status,
                                 .is_revalidatable = cacheability.is_storable});
  report_unshareable(coalesce::UnshareableOutcome::make(*fill_.request, cacheability.response_class,
                                                        cacheability.reason, std::move(waiter_error)));
  if (fill_.leader == nullptr) return;
  fetch_->rebind(fill_.leader->owner());
  const Duration origin_time = fetch_->get_latency();
  fill_.deliver({UnsharedResponse{std::move(fetch_)}, origin_time, cacheability.reason});
}

void OriginFill::fail(const coalesce::ErrorResponse& waiter_error, policy::UnshareableReason reason,
                      CacheResult leader_response) {
  fill_.remove_leader_from_group();
  if (auto stale = fill_.shard().find_stale_if_error(*fill_.request, Clock::now()))
    leader_response = std::move(*stale);
  report_unshareable(coalesce::UnshareableOutcome::make(*fill_.request, policy::ResponseClass::origin_failure,
                                                        reason, waiter_error));
  fill_.deliver({std::move(leader_response), fetch_->get_latency()});
}

void OriginFill::report_unshareable(coalesce::UnshareableOutcome outcome) {
  fill_.complete_flight(std::ref(outcome), Clock::now());
  if (fill_.lease) fill_.lease->finish(outcome);
  fill_.lease.reset();
}

}  // namespace herdgate::cache
