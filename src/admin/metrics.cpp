#include <spdlog/fmt/fmt.h>

#include <ranges>

#include "admin/endpoints.hpp"
#include "admin/snapshot.hpp"
#include "observe/log.hpp"

namespace herdgate::admin {
namespace {

std::string format_label(std::string_view name, std::string_view value) {
  std::string label = fmt::format("{}=\"", name);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') label += '\\';
    label += c == '\n' ? 'n' : c;
  }
  return label + '"';
}

// Samples belong to the metric of the last begin_metric() call.
class Exposition {
 public:
  void begin_metric(std::string_view name, std::string_view help) {
    name_ = name;
    std::string_view type = "gauge";
    if (name.ends_with("_total")) type = "counter";
    if (name.ends_with("_duration_seconds")) type = "histogram";
    text_ += fmt::format("# HELP herdgate_{0} {1}\n# TYPE herdgate_{0} {2}\n", name, help, type);
  }

  void add_sample(std::string_view labels, auto value, std::string_view suffix = {}) {
    text_ += labels.empty() ? fmt::format("herdgate_{}{} {}\n", name_, suffix, value)
                            : fmt::format("herdgate_{}{}{{{}}} {}\n", name_, suffix, labels, value);
  }

  void add_sample(std::string_view labels, const Snapshot::Times& times) {
    const auto& bounds = observe::Histogram::bounds;
    std::int64_t count = 0;
    for (std::size_t index = 0; index < times.buckets.size(); ++index) {
      count += times.buckets.at(index);
      const auto bound =
          index < bounds.size() ? fmt::to_string(to_fractional_seconds(bounds.at(index))) : "+Inf";
      add_sample(fmt::format("{}{}le=\"{}\"", labels, labels.empty() ? "" : ",", bound), count, "_bucket");
    }
    add_sample(labels, static_cast<double>(times.microseconds) / 1e6, "_sum");
    add_sample(labels, count, "_count");
  }

  // A metric without labels.
  void write_metric(std::string_view name, std::string_view help, const auto& value) {
    begin_metric(name, help);
    add_sample("", value);
  }

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::string_view name_;
};

void write_route_metrics(Exposition& out, const Snapshot& stats) {
  out.begin_metric("requests_total", "Requests, by cache result.");
  for (const auto& [name, route] : stats.routes) {
    for (const auto [result, count] : std::views::zip(observe::result_names, route.requests)) {
      out.add_sample(format_label("route", name) + ',' + format_label("result", result), count);
    }
  }
  out.begin_metric("unshared_total", "Reads whose response could not be shared, by reason.");
  for (const auto& [name, route] : stats.routes) {
    for (const auto& [reason, count] : route.unshared) {
      out.add_sample(
          format_label("route", name) + ',' + format_label("reason", policy::get_reason_name(reason)), count);
    }
  }
  out.begin_metric("request_duration_seconds", "Time from the request headers to the response headers.");
  for (const auto& [name, route] : stats.routes)
    out.add_sample(format_label("route", name), route.request_time);
}

void write_flight_metrics(Exposition& out, const Snapshot& stats) {
  out.write_metric("origin_fetches_total", "Requests sent to an origin.", stats.origin_fetches);
  out.write_metric("origin_duration_seconds", "Time until an origin's response headers arrived.",
                   stats.origin_time);
  out.write_metric("flights", "Cache fills in progress.", stats.flights);
  out.write_metric("waiters", "Requests waiting for a shared fetch's response headers.", stats.waiters);
  out.write_metric("wait_duration_seconds", "Time spent waiting for a shared fetch.", stats.wait_time);
  out.write_metric("wait_timeouts_total", "Requests that waited for wait_timeout.", stats.wait_timeouts);
  out.write_metric("early_refreshes_total", "Refreshes started before expiry.", stats.early_refreshes);
  out.write_metric("stale_refreshes_total", "Background refreshes started by a stale response.",
                   stats.stale_refreshes);
}

void write_store_metrics(Exposition& out, const Snapshot& stats, coalesce::Coalescer& cache) {
  out.write_metric("store_bytes", "Memory that counts against cache.max_memory.",
                   cache.budget().get_used_bytes());
  out.write_metric("store_max_bytes", "The cache.max_memory in effect.", cache.max_memory());
  out.write_metric("store_entries", "Entries in memory.", stats.entries);
  out.write_metric("store_evictions_total", "Entries evicted at cache.max_memory.", stats.evictions);
  out.write_metric("purges_total", "Purges applied on this replica, from any replica.",
                   cache.purges().get_purge_count());
}

void write_fleet_metrics(Exposition& out, const Snapshot& stats, const fleet::Fleet& fleet) {
  out.write_metric("redis_up", "Whether Redis is in use.", fleet.is_up() ? 1 : 0);
  out.write_metric("redis_failures_total", "Calls to Redis that failed.", fleet.get_failure_count());
  out.write_metric("redis_calls", "Calls to Redis that await a reply.", stats.redis_calls);
  out.write_metric("redis_duration_seconds", "Duration of calls to Redis.", stats.redis_time);
  out.begin_metric("leases_total", "Leases won and waited for. One that is taken over also counts as won.");
  out.add_sample(R"(outcome="won")", stats.leases_won);
  out.add_sample(R"(outcome="waited")", stats.leases_waited_for);
  out.add_sample(R"(outcome="taken_over")", stats.leases_taken_over);
}

void write_process_metrics(Exposition& out, const Snapshot& stats, const DaemonView& daemon) {
  out.write_metric("connections", "Open client connections.", stats.connections);
  out.write_metric("log_lines_dropped_total", "Log lines dropped because the log queue was full.",
                   observe::get_dropped_line_count());
  out.begin_metric("reloads_total", "Reloads of the configuration.");
  out.add_sample(R"(result="ok")", daemon.reloads);
  out.add_sample(R"(result="failed")", daemon.failed_reloads);
  out.begin_metric("build_info", "Always 1; the label holds the version.");
  out.add_sample(format_label("version", HERDGATE_VERSION), 1);
}

}  // namespace

void serve_metrics(const AdminCall& call) {
  const DaemonView& daemon = call.daemon;
  const Snapshot stats{daemon};
  Exposition out;
  write_route_metrics(out, stats);
  write_flight_metrics(out, stats);
  write_store_metrics(out, stats, daemon.coalescer);
  if (daemon.fleet != nullptr) write_fleet_metrics(out, stats, *daemon.fleet);
  write_process_metrics(out, stats, daemon);
  call.respond("text/plain; version=0.0.4; charset=utf-8", out.take());
}

}  // namespace herdgate::admin
