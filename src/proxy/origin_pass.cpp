#include "proxy/origin_pass.hpp"

#include "base/assert.hpp"
#include "fleet/purger.hpp"
#include "policy/client_content.hpp"
#include "policy/rewrite.hpp"
#include "policy/write_purge.hpp"
#include "store/tags.hpp"

namespace herdgate::proxy {

void OriginPass::start(TimePoint now) {
  HERDGATE_ASSERT(!fetch_);
  const policy::Request& request = *context_.request;
  // The response goes to this client only, so the origin may see the withheld headers.
  origin::OriginRequest origin_request{
      &request.head, request.head.method, {}, &request.withheld, context_.body};
  if (!request.body.empty()) origin_request.body = request.body;
  fetch_ = std::make_unique<origin::Fetch>(context_.worker->get_pool(*request.route), context_.responder,
                                           origin_request, now);
  has_outcome_ = false;
}

std::unique_ptr<origin::Fetch> OriginPass::poll() {
  has_outcome_ = has_outcome_ || await_outcome();
  // A write's response waits for its purge, so that the client reads its own write.
  if (!has_outcome_ || (purge_ && purge_->scope == fleet::PurgeCompletion::Scope::pending)) return nullptr;
  purge_.reset();
  return std::move(fetch_);
}

bool OriginPass::await_outcome() {
  for (;;) {
    switch (fetch_->poll()) {
      case origin::Fetch::Status::pending: return false;
      case origin::Fetch::Status::informational:
        context_.responder.stream().send_informational(fetch_->head());
        break;
      case origin::Fetch::Status::responded:
        update_marker();
        policy::strip_conflicting_set_cookie(fetch_->head(), *context_.request);
        purge_after_write(&fetch_->head());
        return true;
      case origin::Fetch::Status::failed: purge_after_write(nullptr); return true;
    }
  }
}

void OriginPass::cancel() {
  if (is_awaiting_response()) purge_after_write(nullptr);
  purge_.reset();
  fetch_.reset();
}

// Clients that always send HEAD, conditions or ranges would otherwise never show that a key is cacheable.
void OriginPass::update_marker() {
  const policy::Request& request = *context_.request;
  const bool is_head_miss =
      request.request_class == policy::RequestClass::read && request.head.method == "HEAD";
  if (context_.cache_status.reason == policy::UnshareableReason::none && !is_head_miss) return;
  if (policy::is_response_cacheable(request, fetch_->head(), fetch_->timing())) {
    context_.worker->coalescer.get_shard(request.key).clear_marker(request);
  }
}

void OriginPass::purge_after_write(const http::Head* response) {
  const policy::Request& request = *context_.request;
  if (request.request_class != policy::RequestClass::write || !fetch_->has_started_sending()) return;
  const auto selected = policy::select_write_purge(request, response);
  if (!selected) return;
  cache::WorkerContext& worker = *context_.worker;
  store::Purge purge{selected->is_soft, store::get_route_tags(request, &policy::RouteSettings::evicts)};
  if (response != nullptr) store::add_response_tags(purge.keys, *response);
  for (const auto& [host, target] : selected->urls)
    fleet::add_url_to_purge(purge, worker.router(), host, target);
  purge_ = fleet::start_purge(std::move(purge), worker.coalescer.purges(), worker.fleet, notifier_.signal());
}

}  // namespace herdgate::proxy
