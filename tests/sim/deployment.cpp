#include "sim/deployment.hpp"

#include <spdlog/fmt/fmt.h>

#include "base/text.hpp"
#include "config/load.hpp"
#include "support/process.hpp"

namespace herdgate::sim {
namespace {

// Returns nullopt until the body is complete.
std::optional<std::string> parse_body(std::string_view head, std::string_view remainder) {
  if (get_field(head, "Transfer-Encoding").empty()) {
    const auto length = parse_number(get_field(head, "Content-Length")).value_or(0);
    return remainder.size() < length ? std::nullopt : std::optional{std::string{remainder}};
  }
  if (!remainder.ends_with("\r\n0\r\n\r\n")) return std::nullopt;
  std::string body;
  while (const auto size = parse_number(split_once(take_until(remainder, '\n'), '\r').first, 16).value()) {
    body += remainder.substr(0, size);
    remainder.remove_prefix(size + 2);
  }
  return body;
}

}  // namespace

const config::Settings& get_settings(const DeploymentOptions& options) {
  const auto yaml = fmt::format(
      R"(
origin: {{url: "http://10.0.0.1:80", max_connections: {}}}
redis: {{{}, namespace: sim}}
single_flight: {{wait_timeout: 1500ms, lease: 2s, on_timeout: {}}}
cache: {{max_memory: {}, max_object: 2KiB}}
defaults: {{early_refresh: {}}}
routes: [{{path: /plain, ttl: 2s}}, {{path: /tagged, tags: [of/tagged]}}]
)",
      options.has_low_limits ? 3 : 1000,
      options.is_cluster
          ? fmt::format("cluster: {{nodes: ['10.0.0.2:{}', '10.0.0.2:{}']}}", seed_ports[0], seed_ports[1])
          : "url: 'redis://10.0.0.2:6379'",
      options.promotes ? "promote" : "fetch", options.has_low_limits ? "6KiB" : "1MiB",
      options.refreshes_early);
  static std::map<std::string, config::Settings> loaded;
  if (!loaded.contains(yaml)) {
    const test::TempDir directory;
    loaded.emplace(yaml, config::load({directory.write("herdgate.yaml", yaml)}).settings.value());
  }
  return loaded.at(yaml);
}

Deployment::Deployment(std::uint64_t seed, const DeploymentOptions& options)
    : world{seed}, options_{options} {
  for (const auto port : seed_ports) redis.start_node(port, redis_port);
  replicas.resize(options.replicas);
  for (auto& replica : replicas) replica = std::make_unique<Replica>(get_settings(options));
  await_idle();
}

void Deployment::report_violation(const std::string& what) {
  world.trace("VIOLATION " + what);
  if (violation.empty()) violation = what;
}

Replica* Deployment::pick_replica() {
  Replica* replica = replicas[world.pick_index(replicas.size())].get();
  return replica != nullptr && replica->is_ready ? replica : nullptr;
}

void Deployment::restart(std::size_t replica, Duration down_for) {
  if (!replicas[replica]) return;
  replicas[replica].reset();
  world.run_after(down_for, [this, replica] {
    replicas[replica] = std::make_unique<Replica>(get_settings(options_));
    replicas[replica]->min_versions = logged_min_versions_;
  });
}

void Deployment::read(std::size_t resource, bool disconnects_early) {
  Replica* replica = pick_replica();
  if (replica == nullptr) return;
  start_request(*replica, resource, "GET");
  if (disconnects_early)
    world.run_after(world.pick_duration(200ms), [this, end = calls_.back().end] { world.close(*end); });
}

SocketEndPtr Deployment::read_from(Replica& replica, std::size_t resource) {
  start_request(replica, resource, "GET");
  return calls_.back().end;
}

void Deployment::write(std::size_t resource) {
  if (Replica* replica = pick_replica()) start_request(*replica, resource, "PUT");
}

void Deployment::start_request(Replica& replica, std::size_t resource, std::string_view method,
                               std::string_view query) {
  constexpr auto cookies = std::to_array<std::string_view>({"", "Cookie: user=1\r\n", "Cookie: user=2\r\n"});
  const auto cookie = cookies.at(world.pick_index(cookies.size()));
  auto request =
      fmt::format("{} {}{} HTTP/1.1\r\nHost: api\r\nX-Request-Id: {}\r\nAccept-Language: {}\r\n{}\r\n",
                  method, resources.at(resource).path, query, calls_.size(),
                  resources.at(resource).path == "/vary" && world.is_one_in(2) ? "de" : "en", cookie);
  const auto replica_index =
      std::ranges::find(replicas, &replica, &std::unique_ptr<Replica>::get) - replicas.begin();
  world.trace(fmt::format("request {} to replica {}: {} {} {}", calls_.size(), replica_index, method,
                          resources.at(resource).path, get_variant(resources.at(resource), request)));
  Call& call = calls_.emplace_back(
      Call{resource, request, &replica, replica.connect(), world.now(), replica.min_versions.at(resource)});
  call.end->on_event = [this, &call] { read_response(call); };
  world.send(*call.end, std::move(request));
}

void Deployment::read_response(Call& call) {
  const std::string_view input = call.end->input;
  const auto head_size = input.find("\r\n\r\n");
  const auto head = input.substr(0, head_size);
  const auto body =
      head.size() == input.size() ? std::nullopt : parse_body(head, input.substr(head_size + 4));
  if (!body && call.end->state == SocketEnd::State::open) return;
  world.close(*call.end);
  const auto id = get_field(call.request, "X-Request-Id");
  world.trace(fmt::format("response {}: {}; {}; {}", id, split_once(head, '\r').first,
                          get_field(head, "Cache-Status"), body ? split_once(*body, '\n').first : "broken"));
  const bool is_alive = !call.end->replica->is_dead;
  if (!body || !head.starts_with("HTTP/1.1 2")) {
    if (is_alive && !may_origin_fail) {
      report_violation(fmt::format("request {} failed although the origin did not", id));
    }
  } else if (call.request.starts_with("GET")) {
    check_read(call, head, *body);
  } else if (is_alive) {
    record_purge(*call.replica, call.resource, parse_number(get_field(head, "X-Version")).value(),
                 !has_faults);
  }
}

void Deployment::check_read(const Call& call, std::string_view head, std::string_view body) {
  ++response_count;
  const Resource& resource = resources.at(call.resource);
  const auto id = get_field(call.request, "X-Request-Id");
  const auto version = parse_number(split_once(body, ' ').first).value_or(0);
  if (body != Origin::make_body(call.resource, version, get_variant(resource, call.request))) {
    report_violation(fmt::format("request {} got a response for another variant", id));
  }
  if (version < call.min_version) report_violation(fmt::format("request {} got a purged response", id));
  const TimePoint created_at{Duration{parse_number<Duration::rep>(get_field(head, "X-Made")).value()}};
  // A request may join a fetch in progress, and a `ttl` runs from the response's arrival.
  if (!has_faults &&
      call.started_at - created_at > resource.lifetime + resource.stale_for + 2 * origin.max_delay + 50ms) {
    report_violation(fmt::format("request {} got an expired response", id));
  }
}

void Deployment::change_and_purge(std::size_t resource) {
  Replica* replica = pick_replica();
  if (replica == nullptr) return;
  const auto path = resources.at(resource).path;
  store::Purge purge;
  const auto method = world.pick_index(5);
  if (method == 0) purge.add_url("", path);
  if (method == 1) purge.add_prefix("api", path.substr(0, path.size() - 1));
  if (method == 2 || method == 3) purge.add_tag(fmt::format("of{}", path));
  if (method == 4) purge.keys = {store::Purge::all_key};
  // Without a stale window, a soft purge must work as a hard one does.
  purge.is_soft = method == 3 && resources.at(resource).stale_for == 0s;
  const auto version = ++origin.versions.at(resource);
  world.trace(fmt::format("purge {} to version {}, by method {}", path, version, method));
  if (method == 4) {
    for (auto& times : purged_at_) times.push_back(world.now());
  }
  replica->purge(purge, [=, this](bool is_in_log) { record_purge(*replica, resource, version, is_in_log); });
}

void Deployment::record_purge(Replica& replica, std::size_t resource, std::uint64_t version, bool is_in_log) {
  world.trace(fmt::format("purged {} to version {}, in the log: {}", resources.at(resource).path, version,
                          is_in_log));
  const auto raise = [=](MinVersions& min_versions) {
    min_versions.at(resource) = std::max(min_versions.at(resource), version);
  };
  raise(replica.min_versions);
  purged_at_.at(resource).push_back(world.now());
  if (is_in_log) raise(logged_min_versions_);
  if (has_faults) return;
  world.run_after(50ms, [this, raise] {
    for (const auto& each : replicas) raise(each->min_versions);
  });
}

void Deployment::await_idle() {
  const auto is_unsettled = [](const auto& replica) {
    return !replica || !replica->is_redis_up() || replica->is_busy() ||
           std::max(replica->host->frozen_until, replica->host->partitioned_until) > Clock::now();
  };
  const auto is_open = [](const Call& call) { return !call.end->is_closed; };
  for (const auto limit = world.now() + 100s; world.now() < limit;) {
    world.run_for(100ms);
    if (std::ranges::none_of(replicas, is_unsettled) && std::ranges::none_of(calls_, is_open)) return;
  }
  report_violation("a request, a fetch or an outage never ended");
}

void Deployment::check_recovery(const std::vector<std::size_t>& used) {
  // Long enough for a silent subscription to time out, and for polling to replace a lost notification.
  if (has_faults) {
    await_idle();
    world.run_for(1500ms);
    await_idle();
    world.run_for(300ms);
  }
  await_idle();
  if (!violation.empty()) return;
  may_origin_fail = false;
  MinVersions min_versions = logged_min_versions_;
  for (const auto& replica : replicas) {
    std::ranges::transform(min_versions, replica->min_versions, min_versions.begin(), std::ranges::max);
  }
  for (const auto& replica : replicas) {
    replica->min_versions = min_versions;
    for (const auto resource : used) start_request(*replica, resource, "GET");
  }
  await_idle();

  const auto before = origin.fetches.size();
  for (const auto& replica : replicas) start_request(*replica, 0, "GET", "?new");
  await_idle();
  // A replica with no capacity for the body lets the others fetch for themselves.
  if (origin.fetches.size() != before + 1 && !options_.has_low_limits) {
    report_violation("a herd after the faults did not cost one fetch");
  }

  if (!redis.script_error.empty()) report_violation("a script failed: " + redis.script_error);
  for (const auto& replica : replicas) {
    if (const auto leak = replica->find_leaks(); !leak.empty())
      report_violation("a replica still holds " + leak);
  }
  Keyspace& keyspace = redis.keyspace;
  for (const auto& key : keyspace.keys()) {
    if (keyspace.items[key].expires == never && !key.ends_with(":purges")) {
      report_violation("a key never expires: " + key);
    }
    if (!key.contains(":lease:")) continue;
    const auto holder = keyspace.call({"GET", key}).text;
    if (keyspace.subscribers(fmt::format("herdgate:sim:replica:{}", split_once(holder, ':').first)) > 0) {
      report_violation("an idle replica holds a lease: " + holder);
    }
  }
}

void Deployment::check_fetches() {
  std::map<std::pair<std::size_t, std::string>, std::vector<TimePoint>> times;
  for (const Origin::Fetch& fetch : origin.fetches) {
    times[{fetch.resource, fetch.variant}].push_back(fetch.arrived);
  }
  for (const auto& [key, arrivals] : times) {
    const Resource& resource = resources.at(key.first);
    const auto min_interval =
        (options_.refreshes_early ? resource.lifetime * 2 / 3 : resource.lifetime) - 20ms;
    std::size_t early = 0;
    for (std::size_t index = 1; index < arrivals.size(); ++index) {
      early += arrivals[index] - arrivals[index - 1] < min_interval ? 1 : 0;
    }
    if (early > purged_at_.at(key.first).size()) {
      report_violation(
          fmt::format("{} {} was fetched more than once for an expiry", resource.path, key.second));
    }
  }
}

}  // namespace herdgate::sim
