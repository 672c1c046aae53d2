#include "admin/explain_report.hpp"

#include <set>

#include "base/text.hpp"
#include "policy/request_preparation.hpp"
#include "policy/rewrite.hpp"

namespace herdgate::admin {
namespace {

constexpr std::size_t max_entry_infos = 1000;
constexpr std::size_t max_explained_hosts = 5;

// Prepares the request as if from a trusted peer. `site_headers` supplies the headers that `input` lacks.
policy::Request make_request(const ExplainRequest& input, const http::Head& site_headers,
                             const policy::Router& router) {
  policy::Request request;
  request.head = input.head;
  request.body = input.body;
  for (const http::Field field : site_headers) {
    if (!input.head.has(field.id)) request.head.add(field.id, field.value);
  }
  policy::prepare_request(request, router, {.address = {}, .is_trusted = true}, !request.body.empty());
  if (request.request_class == policy::RequestClass::read) request.prepare_read();
  return request;
}

// Routes normalise the query differently, so every route's form of the target is looked up.
std::vector<store::EntryInfo> find_entry_infos(const ExplainRequest& input, const DaemonView& daemon,
                                               TimePoint now) {
  std::set<std::string> targets{input.head.target};
  const policy::Router& router = daemon.config->router;
  const auto add_normalised_target = [&](std::string_view host) {
    std::string target = input.head.target;
    policy::rewrite_query(target, router.match(host, target).route->settings.key);
    targets.insert(std::move(target));
  };
  add_normalised_target(input.head.get(http::Name::host));
  for (const auto& route : router.routes()) add_normalised_target(route.settings.host);
  std::vector<store::EntryInfo> infos;
  for (const auto& target : targets) {
    std::ranges::move(daemon.coalescer.find_entries_by_target(target, now, max_entry_infos),
                      std::back_inserter(infos));
  }
  std::ranges::sort(infos, std::greater{}, [](const store::EntryInfo& each) {
    return each.entry ? each.entry->fetched_at : TimePoint{};
  });
  return infos;
}

KeyReport collect_key_report(policy::Request request, const std::vector<store::EntryInfo>& infos,
                             const DaemonView& daemon) {
  KeyReport report;
  report.configured_route = &daemon.config->router.routes().at(request.route->index);
  const auto credentials = request.get_credential_variant();
  std::vector<const policy::Selector*> key_selectors;
  for (const auto& info : infos) {
    if (info.entry && info.key == request.key.text) key_selectors.push_back(info.entry->selector.get());
  }
  for (const auto& info : infos) {
    if (info.key != request.key.text) continue;
    (info.entry ? report.entries : report.markers).push_back(info);
    if (!info.entry) {
      if (info.variant == credentials) report.own_marker = info;
    } else if (!report.own_entry && info.entry->selector->compute_variant(request) == info.variant) {
      const policy::Selector& selector = *info.entry->selector;
      const auto narrower = info.entry->find_narrower_selector(request, key_selectors);
      report.unsatisfied_header = narrower ? policy::find_added_name(selector, *narrower) : "";
      if (!narrower) report.own_entry = info;
    }
  }
  report.request = std::move(request);
  report.counts = Snapshot{daemon}.routes[report.configured_route->settings.name];
  return report;
}

http::Head get_site_headers(std::string_view key, const policy::Router& router) {
  http::Head site_headers = policy::parse_key_headers(key);
  if (site_headers.has(http::Name::host)) return site_headers;
  // Without `preserve_host` the key has no host, but matching its route may still need one.
  for (const auto& route : router.routes()) {
    if (key.starts_with(route.fingerprint)) site_headers.set(http::Name::host, route.settings.host);
  }
  return site_headers;
}

}  // namespace

Findings collect_findings(const ExplainRequest& input, const DaemonView& daemon, TimePoint now) {
  const policy::Router& router = daemon.config->router;
  const auto infos = find_entry_infos(input, daemon, now);
  Findings findings;
  findings.is_truncated = infos.size() >= max_entry_infos;
  std::set<std::string> explained;
  const auto explain = [&](policy::Request request) {
    if (explained.size() < max_explained_hosts && explained.insert(request.key.text).second) {
      findings.hosts.push_back(collect_key_report(std::move(request), infos, daemon));
    }
  };
  if (!input.head.has(http::Name::host)) {
    for (const auto& info : infos) {
      auto request = make_request(input, get_site_headers(info.key, router), router);
      if (request.key.text == info.key) explain(std::move(request));
    }
  }
  if (findings.hosts.empty()) explain(make_request(input, {}, router));
  for (const auto& info : infos) {
    if (!explained.contains(info.key)) findings.other_keys[info.key] += info.entry ? 1 : 0;
  }
  return findings;
}

}  // namespace herdgate::admin
