#include "cache/cache_lookup.hpp"

#include "cache/fill_task.hpp"
#include "cache/sharing_log.hpp"

namespace herdgate::cache {

CacheResult CacheLookup::begin(const WorkerContextPtr& context, const RequestPtr& request,
                               CacheStatus& status, TimePoint now) {
  context_ = &context;
  request_ = &request;
  status_ = &status;
  waiter_.request = request.get();
  shard_ = &context->coalescer.get_shard(request->key);
  started_at_ = now;
  deadline_ = now + request->route->settings.single_flight.wait_timeout;
  has_waited_ = has_timed_out_ = false;
  return handle_result(shard_->look_up(waiter_, now), now);
}

TimePoint CacheLookup::get_deadline() const {
  return shard_ != nullptr && (fill_ == nullptr || fill_->is_acquiring_lease()) ? deadline_ : never;
}

CacheResult CacheLookup::poll(TimePoint now) {
  if (!std::holds_alternative<coalesce::Wait>(delivered_)) {
    return finish_lookup(std::exchange(delivered_, coalesce::Wait{}), now);
  }
  if (shard_ == nullptr) return coalesce::Wait{};
  if (now < get_deadline()) return handle_result(shard_->take_result(waiter_), now);
  if (!std::exchange(has_timed_out_, true)) (*context_)->counters.wait_timeouts.add();
  deadline_ = now + (*request_)->route->settings.single_flight.wait_timeout;
  auto result = shard_->handle_wait_timeout(waiter_, now);
  if (fill_ == nullptr || !std::holds_alternative<coalesce::Wait>(result)) {
    return handle_result(std::move(result), now);
  }
  const TaskList::CallScope call_scope{*tasks_};
  fill_->handle_wait_timeout();
  return poll(now);
}

CacheResult CacheLookup::handle_result(coalesce::LookupResult result, TimePoint now) {
  if (std::holds_alternative<coalesce::Wait>(result)) {
    has_waited_ = has_waited_ || fill_ == nullptr;
    return coalesce::Wait{};
  }
  if (auto* lead = std::get_if<coalesce::Lead>(&result)) {
    if (!lead->flight->waiting_group) shard_ = nullptr;
    start_fill(std::move(lead->flight), this, now);
    return std::holds_alternative<coalesce::Wait>(delivered_) ? coalesce::Wait{} : poll(now);
  }
  shard_ = nullptr;
  if (auto* failure = std::get_if<coalesce::ErrorResponse>(&result))
    return finish_lookup(std::move(*failure), now);
  auto* response = std::get_if<coalesce::CachedResponse>(&result);
  if (response == nullptr) return finish_lookup(coalesce::Pass{}, now);
  if (response->should_move_to_file) {
    (*context_)->coalescer.get_shard((*request_)->key).move_to_file(**request_, *response->entry);
  }
  if (response->refresh) {
    observe::Counters& counters = (*context_)->counters;
    (response->reuse == policy::Reuse::fresh ? counters.early_refreshes : counters.stale_refreshes).add();
    start_fill(std::move(response->refresh), nullptr, now);
  }
  return finish_lookup(std::move(*response), now);
}

void CacheLookup::start_fill(std::unique_ptr<coalesce::Flight> flight, FillLeader* leader, TimePoint now) {
  tasks_ = &(*context_)->tasks;
  const TaskList::CallScope call_scope{*tasks_};
  auto task = std::make_unique<FillTask>(FillContext{*context_, *request_, std::move(flight), leader});
  FillTask& fill = *task;
  tasks_->add(std::move(task));
  if (leader != nullptr) fill_ = &fill;
  fill.start(now);
}

void CacheLookup::add_informational_response(const http::Head& head) {
  // They are only hints, so the excess of one turn is dropped.
  constexpr std::size_t max_pending = 64;
  if (informational_responses.size() < max_pending) informational_responses.push_back(head);
}

void CacheLookup::complete_fill(FillResult&& result) {
  fill_ = nullptr;
  status_->origin_time = result.origin_time;
  status_->is_revalidated = result.is_revalidated;
  status_->is_stored = result.is_stored;
  if (result.reason) status_->reason = waiter_.miss.reason = *result.reason;
  if (result.leader_fields) leader_fields = std::move(*result.leader_fields);
  delivered_ = std::move(result).response;
}

void CacheLookup::resume_waiting() {
  fill_ = nullptr;
  if (shard_ != nullptr) shard_->demote_leader(waiter_);
}

CacheResult CacheLookup::finish_lookup(CacheResult result, TimePoint now) {
  cancel();
  if (has_waited_) {
    status_->wait_time = std::max(now - started_at_ - status_->origin_time, Duration{});
    (*context_)->counters.wait_time.add(status_->wait_time);
  }
  status_->result = observe::RequestResult::miss;
  const auto* response = std::get_if<coalesce::CachedResponse>(&result);
  if (response != nullptr) status_->record(*response, now);
  // A variant from Redis is a hit, but a header has still split the key.
  const bool is_from_store =
      response != nullptr && response->source == coalesce::CachedResponse::Source::store;
  if (!is_from_store && !waiter_.miss.splitting_header.empty() &&
      status_->reason == policy::UnshareableReason::none) {
    record_split(**context_, **request_, waiter_.miss.splitting_header,
                 response != nullptr ? response->entry->selector.get() : nullptr);
  }
  if (status_->result == observe::RequestResult::hit || status_->result == observe::RequestResult::stale)
    return result;
  if (status_->result == observe::RequestResult::collapsed)
    waiter_.miss.reason = policy::UnshareableReason::none;
  status_->record(std::exchange(waiter_.miss, {}));
  return result;
}

void CacheLookup::leave_group() {
  if (shard_ != nullptr) std::exchange(shard_, nullptr)->remove_waiter(waiter_);
}

void CacheLookup::cancel() {
  leave_group();
  if (fill_ != nullptr) {
    const TaskList::CallScope call_scope{*tasks_};
    std::exchange(fill_, nullptr)->detach_leader();
  }
  delivered_ = coalesce::Wait{};
}

}  // namespace herdgate::cache
