#include "app/worker.hpp"

#include <pthread.h>

#include "proxy/proxy_handler.hpp"

namespace herdgate::app {

Worker::Worker(unsigned index, coalesce::Coalescer& coalescer, fleet::Fleet* fleet,
               const std::shared_ptr<const cache::RuntimeConfig>& config)
    : access_log_{config->settings.log.format} {
  fleet::LeaseClient* lease_client =
      fleet == nullptr ? nullptr : &lease_client_.emplace(loop_, *fleet, index, config->settings, counters_);
  const auto log_access = [this](const observe::AccessRecord& access) {
    if (access_log_.add(access)) flush_timer_.set(Clock::now() + 50ms);
  };
  context_ = std::make_shared<cache::WorkerContext>(
      cache::WorkerServices{loop_, coalescer, counters_, tasks_, log_access, fleet, lease_client}, config);
  server_.emplace(loop_, config->settings.limits,
                  [this] { return std::make_unique<proxy::ProxyHandler>(context_); });
}

void Worker::start() {
  thread_ = std::thread{[this] { loop_.run(); }};
  pthread_setname_np(thread_.native_handle(), "herdgate-worker");
}

void Worker::apply_config(std::shared_ptr<const cache::RuntimeConfig> config) {
  loop_.post([this, config = std::move(config)] {
    context_ = std::make_shared<cache::WorkerContext>(*context_, config);
    server_->set_limits(config->settings.limits);
  });
}

void Worker::drain() {
  loop_.post([this] { server_->drain(Clock::now()); });
}

void Worker::abort_work() {
  loop_.post([this] {
    close_connections_and_tasks();
    has_aborted_work_ = true;
  });
}

void Worker::close_connections_and_tasks() {
  server_->close_all();
  tasks_.clear();
}

void Worker::stop() {
  loop_.stop();
  if (thread_.joinable()) thread_.join();
}

void Worker::destroy_state() {
  close_connections_and_tasks();
  server_.reset();
  context_.reset();
}

fleet::Fleet::Listener make_fleet_listener(const std::vector<std::unique_ptr<Worker>>& workers,
                                           std::function<void(std::optional<std::string>)> on_started) {
  const auto on_notification = [&workers](std::string_view token) {
    Worker& worker = *workers[fleet::LeaseClient::parse_worker_index(token) % workers.size()];
    worker.loop().post(
        [&worker, copy = std::string{token}] { worker.lease_client().handle_notification(copy); });
  };
  const auto on_available = [&workers] {
    for (const auto& worker : workers)
      worker->loop().post([&client = worker->lease_client()] { client.connect(); });
  };
  return {on_notification, on_available, std::move(on_started)};
}

}  // namespace herdgate::app
