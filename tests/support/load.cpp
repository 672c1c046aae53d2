#include "support/load.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include "support/wait.hpp"

namespace herdgate::test {

Handler respond_with_target() {
  return [](Fetch& fetch) {
    const auto& target = fetch.request.target;
    fetch.respond({200, !target.contains("pass") ? make_cacheable_headers() : Headers{}, target});
  };
}

Load::Load(const Proxy& proxy, int clients) {
  for (int i = 0; i < clients; ++i) {
    // Each has received one response, so that it is a connection in use.
    auto client = proxy.connect();
    client.get_response(get("/hit"));
    clients_.push_back(std::async(std::launch::async, &Load::run, this, std::move(client)));
  }
}

std::string Load::run(Client client) {
  constexpr std::size_t max_requests = 1'000'000;
  auto last_sent_at = std::chrono::steady_clock::now();
  for (std::size_t iteration = 0; iteration < max_requests && !is_stopping_; ++iteration) {
    const std::array<std::string, 3> targets{"/hit", "/miss/" + std::to_string(iteration), "/pass"};
    const auto& target = targets.at(iteration % targets.size());
    const auto sent_at = std::chrono::steady_clock::now();
    client.send(get(target));
    const bool seemed_idle = std::chrono::steady_clock::now() - std::exchange(last_sent_at, sent_at) >= 250ms;
    const auto response = client.read();
    if (response.status == 0 && seemed_idle) return "held up, then closed";
    if (response.summary() != "200 " + target) return response.summary() + " for " + target;
    ++response_count_;
    if (response.headers["Connection"] == "close") return "told to close";
  }
  return "stopped";
}

void Load::await_more_responses(long count) const {
  const long expected = response_count_ + count;
  if (!wait_until([&] { return response_count_ >= expected; }))
    throw std::runtime_error("the load has stalled");
}

ResponseCounts Load::await_results() {
  ResponseCounts counts;
  for (auto& client : clients_) ++counts[client.get()];
  return counts;
}

ResponseCounts Load::stop() {
  is_stopping_ = true;
  return await_results();
}

}  // namespace herdgate::test
