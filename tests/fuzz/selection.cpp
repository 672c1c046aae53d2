// Route matching and variant selection.
#include <optional>
#include <vector>

#include "fleet/purger.hpp"
#include "fuzz/support.hpp"
#include "fuzz/targets.hpp"
#include "http/target.hpp"
#include "policy/forwarding.hpp"

namespace herdgate::fuzz {
namespace {

using policy::Selector;

std::optional<std::string> join_field_values(const http::Head& head, std::string_view name) {
  std::optional<std::string> joined;
  for (const http::Field field : head) {
    if (iequals(field.name, name)) joined = (joined ? *joined + ", " : "").append(field.value);
  }
  return joined;
}

void check_variants(const Selector& selector, const policy::Request& a, const policy::Request& b) {
  const auto again = Selector::parse(selector.text());
  require(again && again->compute_variant(a) == selector.compute_variant(a),
          "a selector means the same on every replica");

  auto names = selector.names();
  if (selector.scope() != Selector::Scope::none) names.insert(names.end(), {"authorization", "cookie"});
  const bool have_same_variant = selector.compute_variant(a) == selector.compute_variant(b);
  require(!have_same_variant || selector.compute_header_digests(a) == selector.compute_header_digests(b),
          "no header splits equal variants");
  // The spelling of the Accept headers is normalised.
  for (const auto& name : names) {
    require(!have_same_variant || name.starts_with("accept") ||
                join_field_values(a.head, name) == join_field_values(b.head, name),
            "requests with one variant agree on every header that selects");
  }
  if (names.empty()) return;
  auto changed = a;
  changed.head.add(names[a.head.get(names.front()).size() % names.size()], "more");
  require(selector.compute_variant(changed) != selector.compute_variant(a),
          "a header that selects changes the variant");
}

bool matches_route(const policy::Route& route, std::string_view host, const policy::Segments& path) {
  const auto& expected = route.path.segments();
  if (path.size() < expected.size() || (path.size() > expected.size() && !route.path.has_wildcard()))
    return false;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (expected[index].is_parameter ? path[index].empty() : expected[index].text != path[index])
      return false;
  }
  return route.host.matches(host);
}

std::vector<policy::RouteSettings> parse_valid_routes(std::string_view lines) {
  constexpr std::size_t max_routes = 8;
  std::vector<policy::RouteSettings> valid;
  while (!lines.empty() && valid.size() < max_routes) {
    const auto [path, host] = split_once(take_until(lines, '\n'), ' ');
    try {
      const policy::PathPattern path_pattern{path};
      const policy::HostPattern host_pattern{host};
      require(path_pattern.covers(path_pattern) && host_pattern.covers(host_pattern),
              "a pattern covers itself");
      valid.push_back({.path = std::string{path},
                       .host = std::string{host},
                       .key = {.ignore_query = {"utm_*", "*id"}, .sort_query = true}});
    } catch (const std::invalid_argument& error) {
      require(error.what()[0] == '"', "the error message quotes the pattern");
    }
  }
  return valid;
}

void check_match(const policy::Router& router, std::string_view host, std::string_view target) {
  const policy::Path path{target};
  for (const auto segment : path.resolve_segments()) {
    require(!segment.empty() && segment != "." && segment != ".." && !segment.contains("/"),
            "a resolved path has only plain segments");
  }
  const auto& all = router.routes();
  const auto& chosen = *router.match(host, target).route;
  if (&chosen == &all.at(chosen.index)) {
    require(!path.is_ambiguous(), "an ambiguous path gets a conservative route");
    require(matches_route(chosen, host, path.segments()), "the chosen route matches");
  }
  for (const auto& route : all) {
    if (!matches_route(route, host, path.segments())) continue;
    require(chosen.index < all.size() - 1 || route.index == chosen.index, "a route beats the defaults");
    for (const auto& wider : all) {
      require(!wider.path.covers(route.path) || !wider.host.covers(route.host) ||
                  matches_route(wider, host, path.segments()),
              "a route matches all that it covers");
    }
  }
}

void check_keying(http::Head head, const policy::Router& router) {
  head.remove_hop_by_hop();
  policy::add_forwarding_headers(head, {.address = "127.0.0.1", .is_trusted = true});
  const auto request = make_read_request(head, router);
  std::string sent;
  request.head.write_request(sent, "GET");
  require_clean_head(sent);
  require(http::get_path(request.head.target) == http::get_path(head.target),
          "keying does not change the path");
  const auto& key = request.key.text;
  require(policy::KeyUrl{key}.target == request.head.target, "a key contains the forwarded target");
  require(make_read_request(request.head, router).key.text == key, "keying twice changes nothing");

  store::Purge by_url;
  store::Purge by_prefix;
  fleet::add_url_to_purge(by_url, router, request.host, head.target);
  by_prefix.add_prefix(request.host, http::get_path(head.target));
  for (const auto& purge : {by_url, by_prefix}) {
    store::PurgeTable purges;
    purges.apply(purge);
    require(purges.get_status_since(0, key) == store::PurgeStatus::hard,
            "a purge of the request's URL matches its key");
  }
}

}  // namespace

// Input: the fields of a response and of two requests, with empty lines between. Or a selector's text.
void vary(std::string_view input) {
  if (const auto parsed = Selector::parse(input)) require(parsed->text() == input, "a selector has one text");
  static const policy::Router router{{}, {.ttl = 1min}};
  const auto response = consume_headers(input);
  const auto a = make_read_request(consume_headers(input), router);
  const auto b = make_read_request(consume_headers(input), router);
  const auto selector = policy::classify_response(a, response, timing).selector;
  if (!selector) return;
  response.for_each_member(http::Name::vary, [&](std::string_view name) {
    require(name != "*" && std::ranges::count(selector->names(), to_lower(name)) == 1, "all of Vary selects");
  });
  check_variants(*selector, a, b);
}

// Input: a line of `TARGET HOST LOCATION`, more fields of that request, an empty line, and a line of
// `PATH HOST` for each route.
void routes(std::string_view input) {
  auto line = take_until(input, '\n');
  if (has_control(line) || line.contains("\t")) return;
  auto head = consume_headers(input);
  const policy::Router router{parse_valid_routes(input), {.ttl = 1min}};
  head.target = take_until(line, ' ');
  head.add(http::Name::host, take_until(line, ' '));
  require(policy::Path{head.target}.segments().size() <= head.target.size() + 1, "any text is some path");
  if (http::normalise_target(head)) return;
  const auto host = head.get_single(http::Name::host);
  require(head.target.starts_with('/') && host && to_lower(*host) == *host && !host->contains("/"),
          "a request is left with a path and one plain host");
  check_match(router, *host, head.target);
  check_keying(head, router);
  if (const auto url = http::resolve_reference(head.target, line)) {
    require(url->target.starts_with('/') && !url->target.contains("#"), "a Location leads to a path");
  }
}

}  // namespace herdgate::fuzz
