#include "config/routes.hpp"

#include "config/addresses.hpp"
#include "config/reads.hpp"
#include "config/tags.hpp"
#include "config/tls.hpp"
#include "config/values.hpp"
#include "policy/pattern.hpp"

namespace herdgate::config {
namespace {

using policy::OnTimeout;
using policy::OriginSettings;
using policy::RouteSettings;
using policy::Share;
using policy::SingleFlight;

constexpr auto uncached = "with cache: false, requests are only proxied";

// Configures the TLS that an https:// URL has enabled.
Type<OriginSettings> origin_tls_type() {
  auto type = member(&OriginSettings::tls, optional_of(client_tls_type()));
  type.read = [read = type.read](const Node& node, OriginSettings& origin, Reader& reader) {
    if (origin.tls) return read(node, origin, reader);
    if (origin.address != Address{} && !node.merged) {
      reader.report(node, "would do nothing: the origin's URL is not https://");
    }
  };
  return type;
}

// A route's `single_flight`: true, false, or a map, which implies true.
Type<SingleFlight> route_flight_type() {
  const auto type = short_or_long(member(&SingleFlight::enabled, boolean()), section(waiting_fields()));
  return {[type](const Node& node, SingleFlight& flight, Reader& reader) {
            if (node.kind == Node::Kind::map) flight.enabled = true;
            type.read(node, flight, reader);
          },
          [type](const SingleFlight& flight) {
            return flight.enabled ? type.write(flight) : Node::scalar("false");
          },
          type.keys};
}

// The keys that `defaults` and a route have in common.
Fields<RouteSettings> inherited_fields() {
  using S = RouteSettings;
  const std::string no_background =
      "with cache: false or single_flight: false, nothing is fetched in the background";
  return {
      field("origin", &S::origin, origin_type()),
      field("cache", &S::cache, boolean()),
      field("single_flight", &S::single_flight, route_flight_type())
          .only_if([](const S& s) { return s.cache || !s.single_flight.enabled; }, uncached),
      field("ttl", &S::ttl, optional_of(duration(), {"none"}))
          .only_if([](const S& s) { return s.cache || !s.ttl; }, uncached),
      field("not_found_ttl", &S::not_found_ttl, duration())
          .only_if([](const S& s) { return (s.cache && s.ttl) || s.not_found_ttl == 0s; },
                   "it applies only where responses are cached and ttl is set"),
      field("override_origin", &S::override_origin, boolean())
          .only_if([](const S& s) { return (s.cache && s.ttl) || !s.override_origin; },
                   "it puts ttl in place of the origin's lifetime, so it applies only where responses are "
                   "cached and ttl is set"),
      field("heuristic_freshness", &S::heuristic_freshness, boolean())
          .only_if(
              [](const S& s) { return (s.cache && !(s.override_origin && s.ttl)) || !s.heuristic_freshness; },
              "with cache: false nothing has a lifetime, and with override_origin it is always ttl"),
      field("stale_while_revalidate", &S::stale_while_revalidate, optional_of(duration(), {"none"}))
          .only_if(
              [](const S& s) { return (s.cache && s.single_flight.enabled) || !s.stale_while_revalidate; },
              no_background),
      field("stale_if_error", &S::stale_if_error, optional_of(duration(), {"none"}))
          .only_if([](const S& s) { return s.cache || !s.stale_if_error; }, uncached),
      field("early_refresh", &S::early_refresh, boolean())
          .only_if([](const S& s) { return (s.cache && s.single_flight.enabled) || !s.early_refresh; },
                   no_background),
      field("share", &S::share,
            choice<Share>(
                {{"auto", Share::automatic}, {"per_user", Share::per_user}, {"everyone", Share::everyone}}))
          .only_if([](const S& s) { return s.cache || s.share == Share::automatic; }, uncached),
      field("key", &S::key, key_type()).only_if([](const S& s) { return s.cache; }, uncached),
      field("obey_client", &S::obey_client, boolean())
          .only_if([](const S& s) { return s.cache || !s.obey_client; }, uncached),
      field("tags", tags_type(&S::tags))
          .only_if([](const S& s) { return s.cache || s.tags.empty(); }, uncached),
      field("evicts", tags_type(&S::evicts)),
  };
}

Type<RouteSettings> route_type() {
  using S = RouteSettings;
  Fields<S> fields{
      field("path", &S::path, pattern<policy::PathPattern>()),
      field("host", &S::host, pattern<policy::HostPattern>()),
      field("name", &S::name, label()),
  };
  fields.append_range(inherited_fields());
  fields.push_back(field("methods", &S::methods, methods_type())
                       .only_if([](const S& s) { return s.cache || s.methods.empty(); }, uncached));
  auto type = section(fields);
  // Printed on the route, an inherited ttl would load as its own, and apply to health paths.
  type.write = [write = type.write](const S& route) {
    auto map = write(route);
    if (route.ttl && !route.has_own_ttl) {
      std::erase_if(map.children, [](const Node& child) { return child.name == "ttl"; });
    }
    return map;
  };
  return type;
}

}  // namespace

Type<OriginSettings> origin_type() {
  using S = OriginSettings;
  return section_or_first<S>({
      field("url", origin_url()),
      field("tls", origin_tls_type()),
      field("preserve_host", &S::preserve_host, boolean()),
      field("connect_timeout", &S::connect_timeout, timeout()),
      field("response_timeout", &S::response_timeout, timeout()),
      field("idle_timeout", &S::idle_timeout, timeout()),
      field("max_connections", &S::max_connections, whole_number<std::size_t>(1, max_connection_count)),
      field("max_queue", &S::max_queue, whole_number<std::size_t>(0, max_connection_count)),
  });
}

Fields<SingleFlight> waiting_fields() {
  using S = SingleFlight;
  return {
      field("wait_timeout", &S::wait_timeout,
            positive_duration("no request would wait for another's fetch", 24h)),
      field("on_timeout", &S::on_timeout,
            choice<OnTimeout>({{"fetch", OnTimeout::fetch}, {"promote", OnTimeout::promote}})),
  };
}

// A value in `defaults` may apply only to routes, so find_ineffective_defaults() checks it last.
Type<Settings> defaults_type() {
  Fields<RouteSettings> fields;
  for (const auto& each : inherited_fields()) fields.push_back(field(each.key, each.type));
  const auto refuse_methods = [](const Node& node, RouteSettings&, Reader& reader) {
    reader.report(node,
                  "would treat every such request as a read, so that writes could be lost; set it on the "
                  "routes that only read");
  };
  fields.push_back(
      field<RouteSettings>("methods", {refuse_methods, [](const RouteSettings&) { return Node{}; }}));
  auto type = member(&Settings::defaults, section(fields));
  std::erase(type.keys, "methods");
  type.write = [write = type.write](const Settings& settings) {
    auto map = write(settings);
    // The top level's `origin` has already shown it.
    std::erase_if(map.children, [](const Node& child) { return child.name == "origin"; });
    for (const auto& ineffective : find_ineffective_defaults(settings)) {
      std::erase_if(map.children, [&](const Node& child) { return child.name == ineffective.key; });
    }
    return map;
  };
  return type;
}

// Each route starts as a copy of `defaults`.
Type<Settings> routes_type() {
  const auto route = route_type();
  auto type = member(&Settings::routes, list_of(route));
  type.read = [route](const Node& node, Settings& settings, Reader& reader) {
    for (const auto& item : node.items()) {
      RouteSettings& added = settings.routes.emplace_back(settings.defaults);
      route.read(item, added, reader);
      added.has_own_ttl = added.ttl && item.find("ttl") != nullptr;
    }
  };
  return type;
}

Fields<RouteSettings> find_ineffective_defaults(const Settings& settings) {
  auto fields = inherited_fields();
  std::erase_if(fields, [&](const Field<RouteSettings>& each) {
    // Check the default's own value on each route, not the route's override.
    const auto value = each.type.write(settings.defaults).text;
    return each.has_effect(settings.defaults) || std::ranges::any_of(settings.routes, [&](const auto& route) {
             return each.has_effect(route) && each.type.write(route).text == value;
           });
  });
  return fields;
}

}  // namespace herdgate::config
