#include "fleet/purge_log.hpp"

#include <algorithm>

#include "base/assert.hpp"
#include "base/text.hpp"

namespace herdgate::fleet {
namespace {

constexpr std::size_t max_queued_purges = 10'000;
constexpr std::size_t max_purges_per_batch = 250;
// How long a replaced primary is assumed to keep accepting writes. One address may front several servers.
constexpr Duration max_primary_overlap = 300s;

void complete_ticket(std::shared_ptr<PurgeCompletion>& completion, PurgeCompletion::Scope scope) {
  const auto completed = std::move(completion);
  completed->scope = scope;
  completed->signal->raise();
}

}  // namespace

PurgeLog::PurgeLog(net::Loop& loop, redis::Client& client, const KeyNames& names, store::PurgeTable& purges,
                   const config::RedisSettings& settings, SyncCallback on_sync)
    : client_{client},
      names_{names},
      purges_{purges},
      timeout_{settings.timeout},
      on_sync_{std::move(on_sync)},
      timer_{loop, *this} {}

void PurgeLog::add(const store::Purge& purge, std::shared_ptr<PurgeCompletion> completion) {
  if (queue_.size() >= max_queued_purges) {
    for (PendingPurge& pending : queue_) apply_locally(pending);
    queue_.resize(sending_count_);
    queue_.push_back({{false, {store::Purge::all_key}}});
  }
  PendingPurge& pending =
      queue_.emplace_back(PendingPurge{purge, std::move(completion), Clock::now() + timeout_});
  backlog_ = queue_.size();
  if (!is_reachable_) return apply_locally(pending);
  if (!timer_.is_set()) timer_.set(pending.deadline);
  sync();
}

// The purge stays in the queue, to be sent when Redis is reachable again.
void PurgeLog::apply_locally(PendingPurge& pending) {
  if (!pending.completion) return;
  purges_.apply(pending.purge);
  complete_ticket(pending.completion, PurgeCompletion::Scope::this_replica);
}

void PurgeLog::wake() {
  const auto now = Clock::now();
  for (PendingPurge& pending : queue_) {
    if (pending.completion && pending.deadline > now) return timer_.set(pending.deadline);
    apply_locally(pending);
  }
  timer_.set(never);
}

bool PurgeLog::is_synchronized() const {
  const auto is_unapplied = [](const PendingPurge& pending) { return pending.completion != nullptr; };
  return cursor_.applied == last_record_number_ && std::ranges::all_of(queue_, is_unapplied);
}

void PurgeLog::sync() {
  sync_state_ = sync_state_ == SyncState::idle ? SyncState::pending : SyncState::pending_and_requested;
  if (sync_state_ != SyncState::pending) return;
  std::vector<std::string> records;
  for (sending_count_ = 0; sending_count_ < queue_.size() && records.size() < max_purges_per_batch;
       ++sending_count_) {
    std::ranges::move(queue_[sending_count_].purge.encode(), std::back_inserter(records));
  }

  const bool has_reconnected = std::exchange(must_check_server_, false) || !is_reachable_;
  client_.call(make_sync_command(names_, cursor_, has_reconnected, std::move(records)),
               [this](const redis::Result& result) { handle_sync_reply(result); });
}

void PurgeLog::handle_sync_reply(const redis::Result& result) {
  HERDGATE_ASSERT(sync_state_ != SyncState::idle);
  const bool is_requested = std::exchange(sync_state_, SyncState::idle) == SyncState::pending_and_requested;
  const auto page = result.and_then(parse_log_page);
  is_reachable_ = page.has_value();
  if (!page) {
    sending_count_ = 0;
    for (PendingPurge& pending : queue_) apply_locally(pending);
    return on_sync_(std::unexpected{page.error()});
  }
  apply_page(*page);
  if (is_requested || !queue_.empty() || cursor_.applied < last_record_number_) sync();
  on_sync_({});
}

void PurgeLog::apply_page(const LogPage& page) {
  const auto epoch = parse_number(page.epoch, 16).value_or(0);
  // Other replicas may have started the new log and stored entries while this one purged on the old primary.
  if (page.epoch != cursor_.epoch && Clock::now() < std::exchange(own_purges_unconfirmed_until_, {})) {
    purges_.apply(queue_.emplace_back(PendingPurge{{false, {store::Purge::all_key}}}).purge);
  }
  if (sending_count_ > 0) own_purges_unconfirmed_until_ = Clock::now() + max_primary_overlap;
  for (const auto& record : page.records) {
    purges_.apply(store::Purge::decode(record.purge), {epoch, record.number});
    cursor_ = {page.epoch, record.number, record.nonce};
  }
  last_record_number_ = page.last;
  for (; sending_count_ > 0; --sending_count_, queue_.pop_front()) {
    PendingPurge& sent = queue_.front();
    // The purge is in the log, but on a later page.
    if (cursor_.applied < last_record_number_) purges_.apply(sent.purge);
    if (sent.completion) complete_ticket(sent.completion, PurgeCompletion::Scope::fleet);
  }
  backlog_ = queue_.size();
  if (is_synchronized()) purges_.mark_all_logged();
}

}  // namespace herdgate::fleet
