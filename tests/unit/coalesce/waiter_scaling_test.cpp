// The cost of many waiters with distinct credentials on one key.
#include <doctest/doctest.h>

#include <deque>

#include "coalesce/shard.hpp"
#include "unit/coalesce/cpu_time.hpp"
#include "unit/coalesce/wakeup_recorder.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::coalesce {
namespace {

class DistinctWaiters {
 public:
  explicit DistinctWaiters(std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
      Client& client = clients_.emplace_back();
      client.request.head = http::parse_headers("Cookie: id=" + std::to_string(index));
      client.request.route = &route_;
      client.request.key.assign(route_, client.request.head);
      client.waiter.request = &client.request;
      client.waiter.signal = owner_.signal();
      client.result = shard_.look_up(client.waiter, now);
    }
  }

  void time_out_all() {
    for (Client& client : clients_) {
      if (std::holds_alternative<Wait>(client.result))
        client.result = shard_.handle_wait_timeout(client.waiter, now);
    }
  }

  // Completes each client's fetch in turn: the first `failure_count` fail, and the rest end in `outcome`.
  void complete_all(std::size_t failure_count, policy::ResponseClass outcome) {
    for (std::size_t index = 0; Client& client : clients_) {
      if (std::holds_alternative<Wait>(client.result)) client.result = shard_.take_result(client.waiter);
      const auto flight = std::move(std::get<Lead>(client.result).flight);
      shard_.remove_waiter(client.waiter);
      const auto own_outcome = index++ < failure_count ? policy::ResponseClass::origin_failure : outcome;
      if (own_outcome == policy::ResponseClass::shareable) {
        shard_.complete_flight(*flight, ShareableOutcome{make_entry()}, client.request, now);
      } else {
        auto report =
            UnshareableOutcome::make(client.request, own_outcome, policy::UnshareableReason::status);
        shard_.complete_flight(*flight, std::ref(report), client.request, now);
      }
    }
  }

 private:
  static constexpr TimePoint now{1h};

  struct Client {
    policy::Request request;
    Waiter waiter;
    LookupResult result;
  };

  store::EntryPtr make_entry() {
    auto entry = store::Entry::make("", {});
    entry->body = store::Block::copy_from(budget_, "");
    entry->selector = route_.get_selector(policy::Selector::Scope::credentials);
    entry->freshness = {now, 1min};
    return entry;
  }

  policy::Route route_{{}, 0, {}};
  store::MemoryBudget budget_;
  store::PurgeTable purges_;
  Shard shard_{budget_, purges_};
  WakeupRecorder owner_;
  std::deque<Client> clients_;
};

}  // namespace

TEST_CASE("the cost per waiter does not grow with the number of waiters") {
  using enum policy::ResponseClass;
  struct Row {
    std::string name;
    bool times_out;
    std::size_t failure_count;
    policy::ResponseClass outcome;
  };
  for (const Row& row : std::vector<Row>{{"timeout, then shareable", true, 0, shareable},
                                         {"timeout, then unshareable", true, 0, unshareable},
                                         {"timeout, then failures", true, 0, origin_failure},
                                         {"two failures, then shareable", false, 2, shareable}}) {
    CAPTURE(row.name);
    const auto measure_cost_per_waiter = [&](std::size_t count) {
      DistinctWaiters waiters{count};
      const double seconds = test::measure_cpu_seconds([&] {
        if (row.times_out) waiters.time_out_all();
        waiters.complete_all(row.failure_count, row.outcome);
      });
      return seconds / static_cast<double>(count);
    };
    // A quadratic cost makes the ratio 40.
    CHECK(measure_cost_per_waiter(4000) < 8 * measure_cost_per_waiter(100));
  }
}

}  // namespace herdgate::coalesce
