#include "admin/explain_advice.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <boost/json/serialize.hpp>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "policy/header_patterns.hpp"
#include "policy/headers.hpp"
#include "policy/split_cause.hpp"

namespace herdgate::admin {
namespace {

using Reason = policy::UnshareableReason;

std::string_view describe_reason(Reason reason) {
  switch (reason) {
    case Reason::none: return "";
    case Reason::too_large:
      return "The response is too large to store; see cache.max_object and cache.max_memory.";
    case Reason::no_store: return "The origin sends Cache-Control: no-store.";
    case Reason::is_private: return "The origin sends Cache-Control: private.";
    case Reason::vary_star:
      return "The origin sends Vary: *, or a Vary that cannot be read. No setting overrides that.";
    case Reason::set_cookie:
      return "The response has Set-Cookie, so sharing it would give one visitor another's cookie. No setting "
             "overrides that; remove the cookie from this response.";
    case Reason::credential:
      return "A response header issues a credential, such as a session or CSRF token, so sharing the "
             "response would give one client another's. The log names the header. No setting overrides that.";
    case Reason::partial:
      return "The origin responds with 206, and partial content is never shared. No setting overrides that.";
    case Reason::event_stream: return "The response is an event stream. No setting overrides that.";
    case Reason::no_lifetime:
      return "The origin states no lifetime (such as Cache-Control: max-age), and no ttl applies. A 404 or "
             "410 also needs not_found_ttl.";
    case Reason::authorization:
      return "The request has Authorization, and the origin does not send public or s-maxage.";
    case Reason::status: return "The response's status is not one that a ttl covers (200, 203 and 204).";
    case Reason::zero_lifetime:
      return "The origin sends no-cache or gives a lifetime of zero, so each request is revalidated.";
  }
  return {};
}

void suggest_ttl(Advice& advice, const KeyReport& report) {
  if (report.configured_route->settings.ttl > Duration{}) return;
  advice.settings.emplace_back("ttl: 20s");
  advice.cautions.emplace_back(
      "A ttl shares a response among requests with equal headers. If it is personal by the client's address "
      "or User-Agent, others would get it. A hit also skips the API's own checks, such as token revocation.");
}

void advise_on_reason(Advice& advice, const KeyReport& report, Reason reason, bool has_authorization) {
  advice.reasons.emplace_back(describe_reason(reason));
  const bool is_forbidden =
      reason == Reason::no_store || reason == Reason::is_private || reason == Reason::zero_lifetime;
  if (report.is_conservative() ||
      (!is_forbidden && reason != Reason::no_lifetime && reason != Reason::authorization)) {
    return;
  }
  const auto& settings = report.configured_route->settings;
  suggest_ttl(advice, report);
  if (is_forbidden && !settings.override_origin) {
    advice.settings.emplace_back("override_origin: true");
    advice.cautions.emplace_back(
        "override_origin ignores the origin's Cache-Control. Use it only where that is a framework's "
        "default: if the response is personal in a way that no header shows, one user would get another's.");
  }
  if ((has_authorization || reason == Reason::authorization) && settings.share == policy::Share::automatic) {
    advice.settings.emplace_back("share: per_user");
    advice.reasons.emplace_back("With share: per_user, each credential gets a separate variant.");
  }
}

std::map<std::string, std::string> parse_header_digests(std::string_view digests) {
  std::map<std::string, std::string> members;
  while (!digests.empty()) members.emplace(split_once(take_until(digests, '\n'), ':'));
  return members;
}

// The headers that are known to split this key into variants, in live traffic or in the explained request.
std::set<std::string> find_splits(Advice& advice, const KeyReport& report) {
  const store::EntryInfo& latest = report.entries.front();
  auto stored = parse_header_digests(latest.header_digests);
  auto current = parse_header_digests(latest.entry->selector->compute_header_digests(report.request));
  std::set<std::string> names{std::from_range, latest.entry->selector->names()};
  names.insert_range(std::views::keys(stored));
  names.insert_range(std::views::keys(current));
  // The latest request may be the one that lacked a header which others had.
  for (const auto& [name, count] : report.counts.splits) {
    if (policy::classify_header(policy::make_field(name)) == policy::HeaderKind::always_selected)
      names.insert(name);
  }
  if (!report.unsatisfied_header.empty()) names.insert(report.unsatisfied_header);

  std::set<std::string> splits;
  for (const auto& name : names) {
    if (name == report.unsatisfied_header) {
      advice.reasons.push_back(fmt::format("The stored response does not match this request's {}.", name));
      splits.insert(name);
    } else if (report.entries.size() > 1 && report.counts.splits.contains(name)) {
      advice.reasons.push_back(
          fmt::format("{} splits this key in live traffic: each value gets its own variant.", name));
      splits.insert(name);
    } else if (!report.own_entry && current[name] != stored[name]) {
      advice.reasons.push_back(
          current[name].empty()
              ? fmt::format("The latest stored request had {}; add it with -H to reproduce that request.",
                            name)
              : fmt::format("This request differs from the latest stored one in {}.", name));
      if (!current[name].empty()) splits.insert(name);
    }
  }
  return splits;
}

void advise_on_splits(Advice& advice, const KeyReport& report) {
  const policy::Route& route = *report.request.route;
  std::vector<std::string> ignored;
  bool is_split_by_credential = false;
  const store::Entry& latest = *report.entries.front().entry;
  http::Head response;
  response.read_response(latest.head());
  for (const auto& name : find_splits(advice, report)) {
    using enum policy::SplitCause;
    auto cause = policy::find_split_cause(name, route, latest.selector.get());
    if (cause == negotiation && response.has_member(http::Name::vary, name)) cause = vary;
    if (cause == key_setting) {
      advice.reasons.push_back(
          fmt::format("The route's key settings select a separate variant by {}.", name));
    } else if (cause == credential) {
      advice.reasons.push_back(fmt::format("{} is a credential, so each user has a separate variant.", name));
      is_split_by_credential = true;
    } else if (cause == vary) {
      advice.reasons.push_back(
          fmt::format("The origin's response varies by {}, and Vary always applies.", name));
      if (policy::matches_any_pattern(route.settings.key.ignore_headers, name)) {
        advice.reasons.push_back(
            fmt::format("key.ignore_headers has no effect on {}: remove it from the origin's Vary.", name));
      }
    } else if (policy::classify_header(policy::make_field(name)) == policy::HeaderKind::negotiation) {
      // Not offered as a change: clients would get another format, language or CORS header.
      advice.reasons.push_back(
          fmt::format("{} chooses a representation; {}.", name, policy::describe_remedy(scope)));
    } else if (!name.contains('*')) {  // A `*` would make it a pattern.
      if (cause == always_selected) {
        advice.reasons.push_back(
            fmt::format("{} overrides the request or asks for a fragment, so it always selects; {}.", name,
                        policy::describe_remedy(cause)));
      }
      ignored.push_back(quote_yaml(name));
    }
  }
  if (report.is_conservative()) return;
  if (!ignored.empty()) {
    std::ranges::transform(route.settings.key.ignore_headers, std::back_inserter(ignored), quote_yaml);
    advice.settings = {"key:", fmt::format("  ignore_headers: [{}]", fmt::join(ignored, ", "))};
    advice.cautions.emplace_back(
        "Ignore a header only if the API's response never depends on it. If it names a user or a customer, "
        "one would get another's personal response.");
  } else if (is_split_by_credential) {
    advice.settings = {"share: everyone"};
    advice.cautions.emplace_back(
        "Only for public data: reads then reach the API without credentials, and all get one response. If "
        "this response is personal, change nothing. Unknown headers are removed too: list any that the API "
        "needs in key.headers.");
  }
}

Advice advise_on_uncached_request(const KeyReport& report) {
  const policy::Request& request = report.request;
  const std::string& method = request.head.method;
  Advice advice{"Not cached: the request is passed to the origin."};
  if (!request.route->settings.cache) {
    advice.reasons = {"The route has cache: false."};
    advice.settings = {"cache: true"};
    advice.cautions = {"Caching may be off because these responses are personal, or must always be current."};
  } else if (request.request_class == policy::RequestClass::bypass) {
    advice.reasons = {
        request.must_bypass
            ? "An origin may treat this path as one whose route has cache: false, or more key.headers or "
              "key.credentials."
            : "The request has something that only the origin can handle: a body, a condition such as "
              "If-Match, an upgrade, Accept: text/event-stream, or no-store under obey_client."};
  } else {
    advice.reasons = {fmt::format("{} is not a read on this route.", method)};
    if (report.is_conservative() || (method != "POST" && method != "QUERY")) return advice;
    auto methods = request.route->settings.methods;
    methods.push_back(method);
    advice.settings = {fmt::format("methods: [{}]", fmt::join(methods, ", "))};
    advice.cautions = {"Only if these requests change nothing: a repeated one would never reach the API."};
    suggest_ttl(advice, report);
  }
  return advice;
}

std::string summarize_entry(const store::EntryInfo& own, const policy::Request& request, TimePoint now) {
  if (own.is_soft_purged) return "Stored, but soft-purged: the next request fetches it again.";
  switch (policy::select_reuse(own.entry->freshness, request, now)) {
    case policy::Reuse::fresh: return "Cached: this request would be a hit.";
    case policy::Reuse::max_stale:
    case policy::Reuse::while_revalidating:
      return "Cached: this request would get a stale response immediately.";
    default: return "Stored, but not fresh enough: this request would go to the origin.";
  }
}

Advice advise_on_unknown_key(const KeyReport& report) {
  Advice advice{"This replica has no entry or marker for this URL."};
  advice.reasons = {
      "It has not been requested recently, or its response was purged, evicted or not stored.",
      "Request it once through herdgate, read the response's Cache-Status, and run explain again."};
  const auto& settings = report.configured_route->settings;
  if (settings.ttl == Duration{}) {
    advice.reasons.emplace_back("The route's ttl is 0s: it stores nothing.");
  } else if (settings.ttl && settings.not_found_ttl == Duration{}) {
    advice.reasons.emplace_back(
        "If its response is a 404 or 410, the route needs a not_found_ttl to store it.");
  }
  if (report.counts.unshared.empty()) return advice;
  const auto most_frequent =
      std::ranges::max_element(report.counts.unshared, {}, [](const auto& each) { return each.second; });
  advice.reasons.emplace_back("The route's most frequent reason not to share, which may be another URL's:");
  advice.reasons.emplace_back(describe_reason(most_frequent->first));
  return advice;
}

}  // namespace

std::string quote_yaml(std::string_view text) {
  return boost::json::serialize(boost::json::string_view{text});
}

Advice build_advice(const KeyReport& report, TimePoint now) {
  if (report.request.request_class != policy::RequestClass::read) return advise_on_uncached_request(report);
  if (report.entries.empty() && report.markers.empty()) return advise_on_unknown_key(report);
  const bool has_authorization = report.request.head.has(http::Name::authorization);
  const auto& own = report.own_entry;
  Advice advice;
  if (own && own->entry->freshness.is_always_revalidated()) {
    advice = {"Stored, but always revalidated.", {std::string{describe_reason(Reason::zero_lifetime)}}};
  } else if (report.own_marker && !(own && own->entry->freshness.get_remaining_ttl(now) > 0s)) {
    advice.summary = "Not cached: the last response to a request like this was not stored.";
    advise_on_reason(advice, report, report.own_marker->reason, has_authorization);
  } else if (report.entries.empty()) {
    advice.summary = "Not cached for requests with other credentials; none like this one was seen recently.";
    advise_on_reason(advice, report, report.markers.front().reason, has_authorization);
  } else {
    advice.summary = own ? summarize_entry(*own, report.request, now)
                         : "Cached for other requests, but this one would be a miss.";
    advise_on_splits(advice, report);
  }
  return advice;
}

}  // namespace herdgate::admin
