#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <ranges>

#include "admin/endpoints.hpp"
#include "admin/explain_advice.hpp"
#include "base/text.hpp"
#include "http/target.hpp"
#include "policy/health.hpp"
#include "store/tags.hpp"

namespace herdgate::admin {
namespace {

constexpr std::size_t max_listed_lines = 5;

// Escapes control characters in every line, so that client-supplied text cannot control a terminal.
class Explanation {
 public:
  void add_line(std::string_view text = {}) { text_.append(escape_control_characters(text)) += '\n'; }

  // Sentences are wrapped, and only the first line has the label.
  void add_section(std::string_view label, const std::vector<std::string>& sentences) {
    constexpr std::size_t width = 100;
    for (std::string_view rest : sentences) {
      while (!rest.empty()) {
        auto end = rest.size() <= width ? rest.size() : rest.rfind(' ', width);
        if (end == std::string_view::npos) end = std::min(rest.find(' '), rest.size());
        add_line(fmt::format("{:<10}{}", std::exchange(label, {}), rest.substr(0, end)));
        rest = trim(rest.substr(end));
      }
    }
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string describe_key(std::string_view key) {
  const http::Head headers = policy::parse_key_headers(key);
  const auto scheme = headers.get(http::Name::x_forwarded_proto);
  const auto host = headers.get(http::Name::host);
  auto text = fmt::format("{}://{}", scheme.empty() ? "http" : scheme, host.empty() ? "ANY-HOST" : host);
  http::append_masked_target(text, policy::KeyUrl{key}.target);
  for (const http::Field field : headers) {
    if (field.id == http::Name::host || field.id == http::Name::x_forwarded_proto) continue;
    // Forwarded may carry a load balancer's secret.
    text += fmt::format(", {}: {}", field.name, field.id == http::Name::forwarded ? "*" : field.value);
  }
  return text;
}

std::vector<std::string> describe_route(const KeyReport& report) {
  std::vector<std::string> lines{report.configured_route->settings.name};
  if (!report.is_conservative()) return lines;
  if (policy::Path{report.request.head.target}.is_ambiguous()) {
    lines.emplace_back("The path is ambiguous: origins differ on dot segments, //, ; and encoded slashes.");
  } else if (policy::is_probe_agent(report.request.head)) {
    lines.emplace_back("The request is a health probe, which must reach the origin.");
  } else if (policy::is_health_path(report.request.head.target) &&
             !report.configured_route->settings.has_own_ttl) {
    lines.emplace_back("The path is a health check path, to which only a route's own ttl applies.");
  } else {
    lines.emplace_back("The path is ambiguous: it matches only if letter case or a final slash is ignored.");
  }
  lines.emplace_back("So the route's ttl, override_origin, share and methods do not apply to it.");
  return lines;
}

std::string describe_entry(const store::EntryInfo& info, TimePoint now) {
  const store::Entry& entry = *info.entry;
  const auto remaining_seconds = to_seconds(entry.freshness.get_remaining_ttl(now));
  auto state = remaining_seconds >= 0 ? fmt::format("{}s left", remaining_seconds)
                                      : fmt::format("stale for {}s", -remaining_seconds);
  if (info.is_soft_purged) state = "soft-purged";
  return fmt::format("status {}, age {}s, {}, {} bytes", entry.status,
                     to_seconds(entry.freshness.get_age(now)), state, entry.body->bytes().size());
}

std::string describe_selector(const policy::Selector& selector) {
  using enum policy::Selector::Scope;
  auto parts = selector.names();
  if (selector.scope() == credentials) {
    parts.emplace_back(
        "every credential and identity header; with a credential, every header that is not unkeyed");
  }
  if (selector.scope() == all_but_unkeyed) parts.emplace_back("every header that is not unkeyed");
  if (parts.empty())
    return "Every request for this key, apart from those with an override or fragment header.";
  return fmt::format("Requests with equal values for: {}.", fmt::join(parts, ", "));
}

void write_stored(Explanation& out, const KeyReport& report, TimePoint now) {
  if (report.entries.empty()) return out.add_section("Stored", {"No entry for this key."});
  std::vector<std::string> lines{
      fmt::format("{} variant{}", report.entries.size(), report.entries.size() == 1 ? "" : "s"),
      "For this request: " + (report.own_entry ? describe_entry(*report.own_entry, now) : "nothing")};
  for (const auto& info : report.entries) {
    const bool is_own = report.own_entry && info.entry == report.own_entry->entry;
    if (!is_own && lines.size() < max_listed_lines) {
      lines.push_back("For others: " + describe_entry(info, now));
    }
  }
  out.add_section("Stored", lines);
  out.add_section("Shared by",
                  {describe_selector(*report.own_entry.value_or(report.entries.front()).entry->selector)});
}

void write_traffic(Explanation& out, const KeyReport& report) {
  std::vector<std::string> lines;
  lines.reserve(report.counts.unshared.size());
  for (const auto& [reason, count] : report.counts.unshared) {
    lines.push_back(
        fmt::format("Responses on this route not shared for {}: {}", policy::get_reason_name(reason), count));
  }
  auto splits = std::ranges::to<std::vector<std::pair<std::string, std::int64_t>>>(report.counts.splits);
  std::ranges::sort(splits, {}, [](const auto& each) { return std::pair{-each.second, each.first}; });
  for (const auto& [header, count] : splits | std::views::take(max_listed_lines)) {
    lines.push_back(fmt::format("Misses on this route caused by {}: {}", header, count));
  }
  out.add_section("Traffic", lines);
}

// A pattern that matches only this path.
std::string to_literal_pattern(std::string_view target) {
  return percent_encode(http::get_path(target),
                        [](unsigned char byte) { return byte == '*' || byte == '{' || byte == '}'; });
}

void write_settings(Explanation& out, const KeyReport& report, const Advice& advice) {
  if (advice.settings.empty()) return;
  const auto& route = report.configured_route->settings;
  const bool is_new = route.path.empty() && route.host.empty();
  out.add_section("Change", {is_new ? "Add this route after any others, and reload:"
                                    : "Set this on the route, and reload:"});
  std::vector<std::string> lines;
  if (is_new) lines.push_back("path: " + quote_yaml(to_literal_pattern(report.request.head.target)));
  if (!route.path.empty()) lines.push_back("path: " + quote_yaml(route.path));
  if (!route.host.empty()) lines.push_back("host: " + quote_yaml(route.host));
  lines.insert(lines.end(), advice.settings.begin(), advice.settings.end());
  out.add_line();
  out.add_line("routes:");
  for (const auto& line : lines) out.add_line((&line == lines.data() ? "  - " : "    ") + line);
  out.add_line();
  out.add_section("Caution", advice.cautions);
}

std::vector<std::string> describe_write_purge(const KeyReport& report) {
  const policy::Request& write = report.request;
  std::string url = write.host.empty() ? "ANY-HOST" : write.host;
  http::append_masked_target(url, write.head.target);
  std::vector<std::string> lines{fmt::format("Every variant of {}.", url)};
  if (const auto tags = policy::expand_route_tags(write, &policy::RouteSettings::evicts); !tags.empty()) {
    lines.push_back(fmt::format("The route's evicts tags: {}.", fmt::join(tags, ", ")));
  }
  lines.emplace_back(
      "The response's Location and Content-Location on this host, and its Surrogate-Key and Cache-Tag tags.");
  lines.emplace_back("After a 4xx nothing is purged. After a 5xx or no response, the purge is soft.");
  return lines;
}

void write_key_report(Explanation& out, const KeyReport& report, TimePoint now) {
  const Advice advice = build_advice(report, now);
  out.add_line(advice.summary);
  out.add_line();
  out.add_section("Route", describe_route(report));
  const policy::Request& request = report.request;
  if (request.request_class == policy::RequestClass::read) {
    const auto* body = request.is_keyed_by_body() ? ", with the method, Content-Type and body (--data)" : "";
    out.add_section("Key", {describe_key(request.key.text) + body});
    write_stored(out, report, now);
  }
  out.add_section("Why", advice.reasons);
  if (request.request_class == policy::RequestClass::write)
    out.add_section("Purges", describe_write_purge(report));
  write_traffic(out, report);
  write_settings(out, report, advice);
}

void write_other_keys(Explanation& out, const Findings& findings) {
  if (findings.other_keys.empty()) return;
  std::vector<std::string> lines{
      "The same path is known under other keys. Another host, scheme, forwarding header, body or route "
      "setting makes another key:"};
  for (const auto& [key, entries] : findings.other_keys | std::views::take(max_listed_lines)) {
    lines.push_back(fmt::format("{} ({} stored)", describe_key(key), entries));
  }
  if (findings.other_keys.size() > max_listed_lines) {
    lines.push_back(fmt::format("and {} more", findings.other_keys.size() - max_listed_lines));
  }
  out.add_section("Elsewhere", lines);
}

std::vector<std::string> list_limitations(const ExplainRequest& input, const Findings& findings,
                                          const DaemonView& daemon) {
  std::vector<std::string> limitations;
  if (input.head.has(http::Name::x_forwarded_proto) && daemon.config->settings.trusted_proxies.empty()) {
    limitations.emplace_back(
        "trusted_proxies is empty, so X-Forwarded-Proto counts only on a Unix socket; other requests are "
        "keyed as http.");
  }
  if (findings.is_truncated) {
    limitations.emplace_back(
        "This URL has too many variants to examine; this request's variant may be missing.");
  }
  if (daemon.fleet != nullptr) {
    limitations.emplace_back(
        "This covers one replica's memory; Redis and other replicas may have more entries.");
  }
  return limitations;
}

}  // namespace

void serve_explain(const AdminCall& call) {
  const auto parsed = parse_explain_request(call.body);
  if (!parsed) return call.response.send(parsed.error());
  const auto now = Clock::now();
  const Findings findings = collect_findings(*parsed, call.daemon, now);
  Explanation out;
  for (const KeyReport& report : findings.hosts) {
    if (!out.text().empty()) out.add_line();
    write_key_report(out, report, now);
  }
  write_other_keys(out, findings);
  out.add_section("Note", list_limitations(*parsed, findings, call.daemon));
  // JSON must be UTF-8, and the bytes of a client's header need not be.
  const auto text = percent_encode(out.text(), [](unsigned char byte) { return byte >= 0x80; });
  call.respond_json({{"explanation", text}});
}

}  // namespace herdgate::admin
