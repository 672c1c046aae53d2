#include "proxy/proxy_handler.hpp"

#include "base/assert.hpp"
#include "net/request_memory.hpp"
#include "observe/log.hpp"
#include "policy/max_forwards.hpp"
#include "policy/request_preparation.hpp"

namespace herdgate::proxy {
namespace {

using policy::RequestClass;

policy::Peer describe_peer(const http::ClientInfo& client, const config::Settings& settings) {
  const auto contains_client = [&](const Cidr& network) { return network.contains(client.ip); };
  const bool is_trusted =
      client.address.empty() || std::ranges::any_of(settings.trusted_proxies, contains_client);
  return {client.address, is_trusted, client.is_secure};
}

void warn_of_untrusted_proxy(const http::ClientInfo& client) {
  static std::atomic_flag has_warned;
  if (has_warned.test() || has_warned.test_and_set()) return;
  observe::log(
      observe::Level::warn,
      "replacing the forwarding headers from {}; if that is your load balancer, add it to trusted_proxies",
      client.address);
}

}  // namespace

void ProxyHandler::start(http::ClientStream& stream, http::RequestBody& body, TimePoint now) {
  attach(stream, &body, now);
  policy::Request& request = *context_.request;
  const http::ClientInfo& client = stream.client();
  const auto peer = describe_peer(client, context_.worker->settings());
  if (policy::prepare_request(request, context_.worker->router(), peer, !body.is_complete())) {
    warn_of_untrusted_proxy(client);
  }
  if (request.request_class == RequestClass::read) {
    return request.is_keyed_by_body() ? start_buffering_body(now) : start_lookup(now);
  }
  if (!policy::try_decrement_max_forwards(request.head)) {
    stage_ = Stage::responded;
    return sender_.respond_as_final_recipient();
  }
  context_.cache_status.forward_reason =
      request.request_class == RequestClass::bypass ? "bypass"sv : "method"sv;
  start_pass(now);
}

void ProxyHandler::attach(http::ClientStream& stream, http::RequestBody* body, TimePoint now) {
  HERDGATE_ASSERT(stage_ == Stage::idle);
  if (context_.worker != current_worker_) context_.worker = current_worker_;
  context_.body = body;
  context_.responder.attach(stream);
  context_.cache_status = {};
  context_.started_at = now;
}

// A stage that completes sets a later one, which then runs in the same call.
void ProxyHandler::advance(TimePoint now) {
  HERDGATE_ASSERT(stage_ != Stage::idle && stage_ != Stage::responded);
  if (stage_ == Stage::buffering_body) buffer_body(now);
  if (stage_ == Stage::looking_up) handle_lookup_result(lookup_.poll(now), now);
  if (stage_ == Stage::awaiting_length) handle_send_status(sender_.resume(now), now);
  if (stage_ != Stage::passing) return;
  if (auto fetch = pass_.poll()) {
    stage_ = Stage::responded;
    sender_.send_passed(std::move(fetch));
  }
}

void ProxyHandler::start_buffering_body(TimePoint now) {
  if (context_.body->get_content_length() > context_.worker->settings().limits.max_key_body) {
    return bypass_cache(now);
  }
  stage_ = Stage::buffering_body;
  if (http::Head& head = context_.request->head; head.has(http::Name::expect)) {
    head.remove(http::Name::expect);
    context_.responder.send_continue();
  }
}

void ProxyHandler::buffer_body(TimePoint now) {
  const auto max_size = context_.worker->settings().limits.max_key_body;
  switch (http::buffer_body(*context_.body, context_.request->body, max_size)) {
    case http::BufferingStatus::pending: return;
    case http::BufferingStatus::complete: return start_lookup(now);
    case http::BufferingStatus::too_large: return bypass_cache(now);
    case http::BufferingStatus::failed: return send_error({http::incomplete_request_body});
  }
}

void ProxyHandler::start_lookup(TimePoint now) {
  context_.request->prepare_read();
  stage_ = Stage::looking_up;
  handle_lookup_result(lookup_.begin(context_.worker, context_.request.shared(), context_.cache_status, now),
                       now);
}

void ProxyHandler::handle_lookup_result(cache::CacheResult result, TimePoint now) {
  for (const http::Head& head : lookup_.informational_responses)
    context_.responder.stream().send_informational(head);
  lookup_.informational_responses.clear();
  if (auto* cached = std::get_if<coalesce::CachedResponse>(&result)) {
    handle_send_status(sender_.send_cached(std::move(*cached), lookup_.leader_fields, now), now);
  } else if (auto* unshared = std::get_if<cache::UnsharedResponse>(&result)) {
    handle_send_status(sender_.send_unshared(std::move(unshared->fetch)), now);
  } else if (const auto* error = std::get_if<coalesce::ErrorResponse>(&result)) {
    send_error(*error);
  } else if (std::holds_alternative<coalesce::Pass>(result)) {
    start_pass(now);
  }
}

void ProxyHandler::handle_send_status(ResponseSender::Status status, TimePoint now) {
  if (status == ResponseSender::Status::needs_origin) return start_pass(now);
  stage_ = status == ResponseSender::Status::sent ? Stage::responded : Stage::awaiting_length;
}

void ProxyHandler::bypass_cache(TimePoint now) {
  context_.request->request_class = RequestClass::bypass;
  start_pass(now);
}

void ProxyHandler::start_pass(TimePoint now) {
  sender_.reset();
  context_.cache_status.record_pass();
  pass_.start(now);
  stage_ = Stage::passing;
}

void ProxyHandler::send_error(const coalesce::ErrorResponse& error) {
  stage_ = Stage::responded;
  sender_.send_error(error);
}

void ProxyHandler::reject(http::ClientStream& stream, const http::Problem& problem) {
  if (stage_ == Stage::idle) {
    attach(stream, nullptr, Clock::now());
    context_.request->route = &context_.worker->router().routes().back();
    context_.request->host.clear();
  }
  pass_.cancel();
  lookup_.cancel();
  send_error({problem});
}

void ProxyHandler::reset() {
  HERDGATE_ASSERT(stage_ != Stage::idle);
  if (context_.worker->settings().log.access) {
    const policy::Request& request = *context_.request;
    const http::ClientStream& stream = context_.responder.stream();
    const cache::CacheStatus& status = context_.cache_status;
    context_.worker->log_access({request.head, request.host, stream.client().address,
                                 request.route->settings.name, status.result, context_.responder.status(),
                                 stream.get_bytes_sent(), Clock::now() - context_.started_at,
                                 status.wait_time, status.origin_time});
  }
  stage_ = Stage::idle;
  pass_.cancel();
  lookup_.cancel();
  lookup_.informational_responses.clear();
  lookup_.leader_fields.clear();
  sender_.reset();
  context_.responder.detach();
  context_.request.release();
  // Replaced settings are freed with their last request.
  if (context_.worker != current_worker_) context_.worker.reset();
}

// The origin executes a write even if the client has disconnected, and the purge must follow it.
bool ProxyHandler::must_finish() const {
  return pass_.is_awaiting_response() && context_.request->request_class == RequestClass::write &&
         pass_.fetch()->is_sent();
}

std::size_t ProxyHandler::get_buffered_bytes() const {
  const policy::Request& request = *context_.request;
  // A write that was sent may have taken effect, so its client must get the response.
  if (request.request_class == RequestClass::write &&
      (!pass_.is_awaiting_response() || pass_.fetch()->is_sent())) {
    return 0;
  }
  // A streaming body is not counted, since origin.max_connections bounds how many there are.
  const bool is_body_buffered = context_.body != nullptr && context_.body->is_complete();
  return net::get_request_size(request.head) + request.body.size() +
         (is_body_buffered ? context_.body->get_buffered_bytes() : 0);
}

bool ProxyHandler::blocks_origin_queue() const {
  return (pass_.fetch() != nullptr || sender_.throttles_origin()) &&
         context_.worker->get_pool(*context_.request->route).group().limiter().has_queue();
}

}  // namespace herdgate::proxy
