// Reads, writes and purges at once, against an origin that counts each item's versions.
#include <future>
#include <random>
#include <thread>

#include "support/purge.hpp"
#include "support/scenario.hpp"
#include "support/test_deployment.hpp"

namespace herdgate::test {
namespace {

constexpr std::size_t mixed_items = 4;
constexpr unsigned mixed_clients = 8;
constexpr int steps_per_client = 600;

using Versions = std::array<std::atomic<int>, mixed_items>;

std::string item_path(std::size_t item) {
  return "/items/" + std::to_string(item);
}

class Mix {
 public:
  explicit Mix(int replicas)
      : replicas_{static_cast<std::size_t>(replicas)},
        deployment_{replicas, "routes: [{path: '/items/{id}', tags: ['item:{id}']}]",
                    [this](Fetch& fetch) { respond(fetch); }} {}

  // Counts each step's result: `hit`, `fetched`, `purged`, or a fault.
  ResponseCounts run_client(unsigned seed) {
    std::mt19937 random{seed};
    std::vector<Client> clients;
    clients.reserve(replicas_);
    for (std::size_t index = 0; index < replicas_; ++index) clients.push_back(deployment_[index].connect());
    ResponseCounts seen;
    for (int step = 0; step < steps_per_client; ++step) {
      const std::size_t replica = random() % replicas_;
      const std::size_t item = random() % mixed_items;
      const std::size_t kind = random() % 40;
      const auto purges = list_purges(item);
      if (kind < purges.size()) {
        const int version = ++latest_.at(item);
        ++seen[record_purge(send_purge(deployment_[replica], purges[kind]), replica, item, version)];
      } else if (kind < purges.size() + 3) {
        const auto response = clients[replica].get_response({"PUT", item_path(item), {}, "x"});
        ++seen[record_purge(response, replica, item, response.status == 200 ? std::stoi(response.body) : 0)];
      } else {
        ++seen[read(clients[replica], replica, item)];
      }
    }
    return seen;
  }

  bool all_serve_the_latest() const {
    for (std::size_t item = 0; item < mixed_items; ++item) {
      const ResponseCounts latest{{"200 " + std::to_string(latest_.at(item)), 3}};
      if (deployment_.start_requests(1, get(item_path(item))).read_summaries() != latest) return false;
    }
    return true;
  }

 private:
  static std::vector<std::string> list_purges(std::size_t item) {
    const auto id = std::to_string(item);
    return {make_url_purge(item_path(item)), make_soft(make_url_purge(item_path(item))),
            make_prefix_purge("/items/"),    make_tag_purge("item:" + id),
            make_tag_purge("row:" + id),     purge_all};
  }

  // A read reads its version and then delays, so that purges complete first.
  void respond(const Fetch& fetch) {
    const auto id = fetch.request.target.substr(fetch.request.target.rfind('/') + 1);
    auto& latest = latest_.at(std::stoul(id));
    if (fetch.request.method == "PUT") return fetch.respond({200, {}, std::to_string(++latest)});
    const int version = latest;
    std::this_thread::sleep_for(1ms * (fetch.number % 5));
    fetch.respond({200, make_cacheable_headers().with("Surrogate-Key: row:" + id), std::to_string(version)});
  }

  std::string record_purge(const Response& response, std::size_t replica, std::size_t item, int version) {
    if (response.status != 200) return "a purge or write got " + response.summary();
    auto& oldest = oldest_allowed_.at(replica).at(item);
    int known = oldest;
    while (known < version && !oldest.compare_exchange_weak(known, version)) {
    }
    return "purged";
  }

  std::string read(Client& client, std::size_t replica, std::size_t item) const {
    const int oldest = oldest_allowed_.at(replica).at(item);
    const auto response = client.get_response(get(item_path(item)));
    if (response.status != 200) return "a read got " + response.summary();
    if (std::stoi(response.body) >= oldest) return is_fresh_hit(response) ? "hit" : "fetched";
    return "version " + response.body + " after " + std::to_string(oldest) + ": " + response.cache_status();
  }

  Versions latest_{};
  std::array<Versions, 3> oldest_allowed_{};
  std::size_t replicas_;
  TestDeployment deployment_;
};

}  // namespace

TEST_CASE("no read returns a version older than a purge that its replica had completed") {
  for (const int replicas : replica_counts) {
    CAPTURE(replicas);
    Mix mix{replicas};
    std::vector<std::future<ResponseCounts>> clients;
    clients.reserve(mixed_clients);
    for (unsigned seed = 0; seed < mixed_clients; ++seed) {
      clients.push_back(std::async(std::launch::async, [&mix, seed] { return mix.run_client(seed); }));
    }
    ResponseCounts seen;
    for (auto& client : clients) seen.merge(client.get());
    for (const std::string outcome : {"hit", "fetched", "purged"}) CHECK(seen.erase(outcome) == 1);
    CHECK(seen == ResponseCounts{});
    CHECK(wait_until([&] { return mix.all_serve_the_latest(); }));
  }
}

}  // namespace herdgate::test
