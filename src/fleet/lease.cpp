#include "fleet/lease.hpp"

#include "base/text.hpp"
#include "fleet/replica_status.hpp"
#include "http/conditional.hpp"
#include "observe/log.hpp"
#include "policy/redis_storage.hpp"
#include "store/codec.hpp"
#include "store/tags.hpp"

namespace herdgate::fleet {
namespace {

using FlightKind = coalesce::Flight::Kind;
using ReplyKind = AcquireReply::Kind;
using Scope = policy::Selector::Scope;

// After this many selector corrections or rejected entries, the flight fetches without a lease.
constexpr unsigned max_retries = 8;
constexpr std::size_t max_rejected_ids_size = 512;
// An entry up to this size is read from Redis even if the cache has no capacity for it.
constexpr std::size_t max_unreserved_entry_size = 32 * config::kib;

}  // namespace

Lease::Lease(const LeaseServices& services, const policy::Request& request, coalesce::Flight& flight,
             Waker& owner)
    : services_{services},
      client_{services.client},
      request_{request},
      flight_{flight},
      owner_{owner},
      machine_{services.settings.lease},
      id_{client_.add(*this, std::min<Duration>(services.settings.lease / 6, 50ms))},
      claim_{client_.fleet().names().get_key_prefix(request.key.text),
             client_.fleet().names().get_replica_channel_prefix(),
             flight.selector->compute_variant(request),
             request.get_credential_variant(),
             client_.make_token(client_.fleet().get_replica_name(), id_),
             services.settings.lease},
      needs_lease_{flight.may_have_waiters() && services.settings.distributed != config::Distributed::off} {
  if (flight.stale_entry) append_number(claim_.rejected_ids, flight.stale_entry->id, 16);
  if (flight.kind() == FlightKind::promoted) machine_.on_wait_timeout(policy::OnTimeout::promote);
  const bool skips_redis =
      flight.kind() == FlightKind::after_timeout || flight.kind() == FlightKind::hit_for_miss;
  perform(skips_redis ? machine_.on_fetch_without_lease() : Action::request);
}

Lease::~Lease() {
  if ((needs_lease_ && machine_.may_hold()) || claim_.evicted_variant) send_finish({});
  stop_waiting();
  client_.remove(id_);
}

void Lease::perform(Action action) {
  if (action == Action::request) {
    const ReplicaStatus replica = read_replica_status(client_.fleet());
    claim_.token = client_.make_token(replica.name, id_);
    if (replica.is_up) return request_lease();
    action = machine_.on_fetch_without_lease();
  }
  if (action == Action::fetch) {
    if (grant_ == Grant::pending) grant_ = Grant::unconfirmed;
    stop_waiting();
    flight_.fleet_state.own_token = claim_.token;
    decision_ = FetchFromOrigin{};
  }
  if (action == Action::renew && client_.fleet().is_up()) {
    client_.call(make_renew_command(claim_), [](const redis::Result& /*is_held*/) {});
  }
}

void Lease::perform_and_wake(Action action) {
  perform(action);
  if (stale_ || !std::holds_alternative<Undecided>(decision_)) owner_.wake();
}

void Lease::handle_wait_timeout() {
  perform(machine_.on_wait_timeout(request_.route->settings.single_flight.on_timeout));
}

void Lease::tick(TimePoint now) {
  if (now >= abandon_at_) abandon_lease();
  // Requests that arrived after the purge cannot use this response, so they must not wait for it.
  if (machine_.is_holding() &&
      is_invalidated(store::get_route_tags(request_, &policy::RouteSettings::tags))) {
    send_finish({});
  }
  perform_and_wake(machine_.on_tick(now));
}

AcquireRequest Lease::make_acquire_request() {
  const policy::Route& route = *request_.route;
  const coalesce::FleetState& fleet_state = flight_.fleet_state;
  AcquireRequest acquire{
      .needs_lease = needs_lease_,
      .selectors = {{flight_.selector->text(), claim_.variant}},
      .is_selector_known = fleet_state.is_selector_known,
      .waiting_since = fleet_state.waiting_since,
      .own_token = fleet_state.own_token,
      .promote_for = machine_.take_promotion() ? route.settings.single_flight.wait_timeout : 0s,
      .max_entry_size =
          services_.coalescer.evict_to_fit(0) ? client_.get_max_entry_size() : max_unreserved_entry_size,
      .honors_marker = !fleet_state.is_refresh};
  const store::EntryPtr& stale = stale_ ? stale_->entry : flight_.stale_entry;
  acquire.has_fallback =
      needs_lease_ && stale &&
      policy::select_reuse(stale->freshness, request_, Clock::now()) != policy::Reuse::none;
  const auto add_selector = [&](const policy::Selector& selector) {
    if (selector != *flight_.selector) {
      acquire.selectors.emplace_back(selector.text(), selector.compute_variant(request_));
    }
  };
  for (const auto& selector : fleet_state.selectors) add_selector(*selector);
  // A response without Vary usually has this selector, and a correct guess saves a round trip.
  if (fleet_state.selectors.empty()) {
    add_selector(*route.get_selector(route.settings.ttl ? Scope::all_but_unkeyed : Scope::credentials));
  }
  return acquire;
}

void Lease::request_lease() {
  auto command = make_acquire_command(claim_, make_acquire_request());
  requested_at_ = Clock::now();
  // A lease that has waited may be destroyed during the call. In a Cluster, its release can overtake a
  // redirected call, which then acquires a lease that has no owner.
  auto orphan_claim = has_waited() ? std::make_unique<const LeaseParameters>(claim_) : nullptr;
  client_.call(std::move(command),
               [&client = client_, id = id_, orphan_claim = std::move(orphan_claim)](redis::Result result) {
                 const auto reply = std::move(result).and_then(parse_acquire_reply);
                 if (Lease* lease = client.find(id)) {
                   lease->perform_and_wake(reply ? lease->handle_reply(*reply) : lease->handle_failure());
                 } else if (orphan_claim && reply &&
                            (reply->kind == ReplyKind::granted || reply->kind == ReplyKind::taken_over)) {
                   client.release(*orphan_claim);
                 }
               });
}

// The script may have run despite the error, so the lease is renewed and released as if it was granted.
Lease::Action Lease::handle_failure() {
  return needs_lease_ ? machine_.on_granted(Clock::now()) : machine_.on_fetch_without_lease();
}

Lease::Action Lease::fall_back_to_standalone() {
  static observe::RateLimitedLog log_fallback{60s};
  log_fallback(observe::Level::warn,
               "Redis's data for a key of route {} is unusable, so this replica fetches without a lease",
               request_.route->settings.name);
  return machine_.on_fetch_without_lease();
}

Lease::Action Lease::handle_reply(const AcquireReply& reply) {
  const auto now = Clock::now();
  if (reply.kind == ReplyKind::outcome) return handle_outcome(reply);
  if (reply.kind == ReplyKind::selectors) return handle_selectors(reply.detail);
  if (!reply.entry_id.empty()) {
    // Redis sends an entry only once, and lets this replica's fetch replace it even while it is fresh.
    if (claim_.rejected_ids.size() < max_rejected_ids_size)
      claim_.rejected_ids.append(" ").append(reply.entry_id);
    auto remote = read_entry(reply, now);
    if (reply.kind == ReplyKind::entry && remote && !remote->is_soft_purged) {
      return decide(std::move(*remote));
    }
    if (remote) stale_ = std::move(remote);
    if (reply.kind == ReplyKind::entry || reply.kind == ReplyKind::stale) return request_again();
  }
  if (flight_.fleet_state.waiting_since == 0) flight_.fleet_state.waiting_since = reply.time;
  switch (reply.kind) {
    case ReplyKind::hit_for_miss:
      return decide(coalesce::UnshareableOutcome{policy::ResponseClass::unshareable,
                                                 policy::parse_reason(reply.detail), claim_.credentials});
    case ReplyKind::none:
      flight_.is_cacheable_in_redis = reply.detail == "cacheable";
      return machine_.on_fetch_without_lease();
    case ReplyKind::held: start_waiting(); return machine_.on_held(now);
    case ReplyKind::granted:
    case ReplyKind::taken_over:
      services_.counters.leases_won.add();
      if (reply.kind == ReplyKind::taken_over) services_.counters.leases_taken_over.add();
      HERDGATE_ASSERT(grant_ == Grant::pending);
      grant_ = Grant::confirmed;
      return machine_.on_granted(now);
    default: return machine_.on_fetch_without_lease();
  }
}

Lease::Action Lease::handle_outcome(const AcquireReply& reply) {
  flight_.fleet_state.waiting_since = reply.time;
  if (reply.detail == abandoned_outcome) return machine_.on_fetch_without_lease();
  if (auto outcome = coalesce::UnshareableOutcome::decode(reply.detail)) return decide(std::move(*outcome));
  const auto encoded_at =
      policy::get_earliest_write_time(requested_at_, policy::redis_outcome_lifetime, reply.remaining_ttl);
  auto remote = decode_entry(reply.detail, encoded_at);
  return remote && !remote->is_soft_purged ? decide(std::move(*remote)) : request_again();
}

Lease::Action Lease::handle_selectors(std::string_view selectors) {
  coalesce::FleetState& fleet_state = flight_.fleet_state;
  fleet_state.selectors.clear();
  while (!selectors.empty() && fleet_state.selectors.size() < max_retries) {
    fleet_state.selectors.push_back(policy::Selector::parse(take_until(selectors, ' ')));
  }
  if (std::ranges::contains(fleet_state.selectors, nullptr)) fleet_state.selectors.clear();
  if (fleet_state.selectors.empty() || ++fleet_state.correction_count > max_retries)
    return fall_back_to_standalone();
  const bool must_regroup =
      needs_lease_ && !fleet_state.is_selector_known && *fleet_state.selectors.front() != *flight_.selector;
  return must_regroup ? decide(SelectorsChanged{}) : Action::request;
}

// Returns nullopt if the entry is malformed, purged or too large.
std::optional<Lease::RemoteEntry> Lease::decode_entry(std::string_view text, TimePoint encoded_at) {
  coalesce::Coalescer& coalescer = services_.coalescer;
  // Without capacity, the response comes from the origin, which unlike Redis can be read with back-pressure.
  if (text.size() > max_unreserved_entry_size && !coalescer.evict_to_fit(text.size())) return std::nullopt;
  auto decoded = store::decode(text, encoded_at, coalescer.budget());
  if (!decoded) {
    static observe::RateLimitedLog log_malformed{60s};
    log_malformed(observe::Level::warn, "an entry in Redis cannot be read, and counts as a miss");
    return std::nullopt;
  }
  const store::PurgeTable& purges = coalescer.purges();
  const auto sequence = purges.to_sequence(decoded->log_position);
  const auto status = sequence ? purges.get_status_since(*sequence, request_.key.text, decoded->entry->tags())
                               : store::PurgeStatus::hard;
  if (status == store::PurgeStatus::hard) return std::nullopt;
  return RemoteEntry{std::move(decoded->entry), decoded->variant, *sequence,
                     status == store::PurgeStatus::soft};
}

// Returns nullopt if the flight cannot use the reply's entry.
std::optional<Lease::RemoteEntry> Lease::read_entry(const AcquireReply& reply, TimePoint now) {
  const auto encoded_at = policy::get_earliest_write_time(
      requested_at_, store::parse_encoded_ttl(reply.entry), reply.remaining_ttl);
  auto remote = decode_entry(reply.entry, encoded_at);
  // The Redis key contains this request's variant, so only a corrupt entry has another.
  if (!remote || remote->entry->selector->compute_variant(request_) != remote->variant) return std::nullopt;
  const store::Entry& entry = *remote->entry;
  const bool is_fresh = reply.kind == ReplyKind::entry;
  // A fresh entry that does not match the request regroups the waiters, unless they are regrouped already.
  if (const auto narrower = entry.find_narrower_selector(request_)) {
    const bool can_regroup = needs_lease_ && is_fresh && !remote->is_soft_purged;
    if (!can_regroup || flight_.selector->refines(*narrower)) return std::nullopt;
  }
  if (flight_.stale_entry &&
      policy::is_superseded_locally(entry.fetched_at, now - requested_at_, flight_.stale_entry->fetched_at)) {
    return std::nullopt;
  }
  // An entry that was fetched while the request waited satisfies any age limit.
  if (is_fresh && request_.request_cache_control.limits_age() && !has_waited() &&
      policy::select_reuse(entry.freshness, request_, now) == policy::Reuse::none) {
    return std::nullopt;
  }
  return remote;
}

Lease::Action Lease::decide(Decision decision) {
  decision_ = std::move(decision);
  machine_.on_released();
  return Action::none;
}

Lease::Action Lease::request_again() {
  return ++rejection_count_ > max_retries ? fall_back_to_standalone() : Action::request;
}

void Lease::start_waiting() {
  HERDGATE_ASSERT(wait_state_ != WaitState::finished && grant_ == Grant::pending);
  if (std::exchange(wait_state_, WaitState::waiting) == WaitState::waiting) return;
  services_.counters.leases_waited_for.add();
  services_.counters.peer_waiters.add();
}

void Lease::stop_waiting() {
  if (wait_state_ != WaitState::waiting) return;
  wait_state_ = WaitState::finished;
  services_.counters.peer_waiters.add(-1);
}

bool Lease::is_invalidated(store::TagSpan tags) const {
  return services_.coalescer.purges().is_purged_since(flight_.purge_sequence, request_.key.text, tags);
}

void Lease::send_finish(FinishRequest finish, redis::Callback callback) {
  machine_.on_released();
  abandon_at_ = never;
  if (!client_.fleet().is_up()) return;
  if (response_selector_) finish.selector = response_selector_->text();
  client_.call(
      make_finish_command(claim_, std::move(finish)),
      [&client = client_, claim = claim_, callback = std::move(callback)](redis::Result result) mutable {
        if (!result && result.error().kind == redis::Error::Kind::unreachable) client.release(claim);
        if (callback) callback(std::move(result));
      });
  claim_.evicted_variant.reset();
}

void Lease::finish(const store::EntryPtr& entry, bool is_storable) {
  const auto position = services_.coalescer.purges().to_log_position(flight_.purge_sequence);
  const bool may_have_remote_waiters = needs_lease_ || flight_.kind() == FlightKind::after_timeout;
  if (!position ||
      !policy::should_send_to_redis(is_invalidated(entry->tags()), is_storable, may_have_remote_waiters)) {
    if (machine_.may_hold()) send_finish({});
    return;
  }
  const auto size = entry->body->bytes().size() + entry->head().size();
  const auto max_outgoing_bytes = std::max(services_.coalescer.max_memory() / 8, 4 * config::mib);
  auto admission =
      size <= client_.get_max_entry_size() ? client_.fleet().admit_entry(size, max_outgoing_bytes) : nullptr;
  if (!admission) return abandon_lease();

  const auto now = Clock::now();
  http::Head head;
  head.read_response(entry->head());
  const auto retention =
      is_storable ? policy::compute_redis_retention(entry->freshness, http::has_validator(head), now)
                  : policy::RedisRetention{};
  const auto variant = entry->selector->compute_variant(request_);
  FinishRequest finish{store::encode({entry, variant, *position}, retention, now), entry->selector->text(),
                       variant, policy::should_copy_to_outcome(retention) ? "entry" : ""};
  // If the lease was lost and its new holder's entry is in Redis, this replica must serve that entry too.
  coalesce::Shard* shard =
      grant_ == Grant::confirmed ? &services_.coalescer.get_shard(request_.key) : nullptr;
  send_finish(std::move(finish), [shard, key = request_.key, variant, id = entry->id,
                                  admission = std::move(admission)](const redis::Result& is_superseded) {
    if (shard != nullptr && is_superseded && is_superseded->integer == 1)
      shard->remove_entry(key, variant, id);
  });
}

void Lease::finish(const coalesce::UnshareableOutcome& outcome) {
  const bool may_have_remote_waiters =
      flight_.may_have_waiters() || flight_.kind() == FlightKind::after_timeout;
  if (!may_have_remote_waiters || services_.settings.distributed == config::Distributed::off) return;
  send_finish({.outcome = outcome.encode(),
               .marker = outcome.should_set_marker() ? policy::get_reason_name(outcome.reason) : "",
               .marker_lifetime = coalesce::marker_lifetime,
               .is_marker_active = outcome.is_marker_active});
}

void Lease::abandon_lease() {
  abandon_at_ = never;
  if (machine_.may_hold()) send_finish({.outcome = std::string{abandoned_outcome}});
}

}  // namespace herdgate::fleet
