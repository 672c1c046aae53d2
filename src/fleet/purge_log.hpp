// Follows the fleet's purge log in Redis, and appends this replica's purges. While Redis is reachable, a
// purge is applied locally when it is read back from the log, so that all replicas apply the same order.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>

#include "fleet/protocol.hpp"
#include "redis/client.hpp"
#include "store/purge_table.hpp"

namespace herdgate::fleet {

struct PurgeCompletion {
  enum class Scope { pending, fleet, this_replica };

  SignalPtr signal;
  std::atomic<Scope> scope = Scope::pending;
};

class PurgeLog final : private Waker {
 public:
  using SyncCallback = std::move_only_function<void(const std::expected<void, redis::Error>&)>;

  // `on_sync` receives the result of each call to Redis.
  PurgeLog(net::Loop& loop, redis::Client& client, const KeyNames& names, store::PurgeTable& purges,
           const config::RedisSettings& settings, SyncCallback on_sync);

  void add(const store::Purge& purge, std::shared_ptr<PurgeCompletion> completion);
  // Sends queued purges and reads new records, now or when the pending call completes.
  void sync();
  // Makes the next call check that the log is still on the server that created it.
  void request_server_check() { must_check_server_ = true; }
  // Whether Redis has every purge that this replica has applied, and this replica all of Redis's.
  bool is_synchronized() const;
  // The number of purges that Redis does not have yet. Thread-safe.
  std::size_t get_backlog() const { return backlog_; }

 private:
  enum class SyncState { idle, pending, pending_and_requested };

  struct PendingPurge {
    store::Purge purge;
    std::shared_ptr<PurgeCompletion> completion;  // Null once the purge is applied locally.
    TimePoint deadline;
  };

  void wake() override;
  void handle_sync_reply(const redis::Result& result);
  void apply_page(const LogPage& page);
  void apply_locally(PendingPurge& pending);

  redis::Client& client_;
  const KeyNames& names_;
  store::PurgeTable& purges_;
  Duration timeout_;
  SyncCallback on_sync_;
  net::Timer timer_;

  LogCursor cursor_;
  std::uint64_t last_record_number_ = 0;    // The log's last record, when it was last read.
  TimePoint own_purges_unconfirmed_until_;  // Until then, a new log may lack purges that this replica sent.
  std::deque<PendingPurge> queue_;
  std::atomic<std::size_t> backlog_ = 0;
  std::size_t sending_count_ = 0;  // Purges at the front of `queue_` that the pending call carries.
  bool is_reachable_ = false;      // The last call succeeded.
  bool must_check_server_ = false;
  SyncState sync_state_ = SyncState::idle;
};

}  // namespace herdgate::fleet
