// Every setting is declared once, here or in a section's own file. That one line drives reading, suggestions
// for misspelt keys and `check --print`; the default is its member's initialiser. Rules that span settings
// are in rules.cpp, and flags in overlay.cpp.
#include "config/schema.hpp"

#include "config/addresses.hpp"
#include "config/redis.hpp"
#include "config/routes.hpp"
#include "config/secret.hpp"
#include "config/tls.hpp"
#include "config/values.hpp"

namespace herdgate::config {
namespace {

using policy::RouteSettings;
using policy::SingleFlight;

Fields<ListenSettings> plain_listener_fields() {
  using S = ListenSettings;
  return {
      field("address", &S::address, listen_address()),
      field("mode", &S::mode, optional_of(file_mode()))
          .only_if([](const S& s) { return s.address.is_unix(); }, "only a unix: address has a mode"),
  };
}

Type<ListenSettings> listener_type() {
  auto fields = plain_listener_fields();
  fields.push_back(field("tls", &ListenSettings::tls, optional_of(server_tls_type())));
  return section_or_first(fields);
}

Type<CacheSettings> cache_type() {
  using S = CacheSettings;
  return section<S>({
      field("max_memory", &S::max_memory, byte_size(kib)),
      field("max_object", &S::max_object, byte_size(1, 2048 * mib)),
  });
}

Type<Limits> limits_type() {
  using S = Limits;
  return section<S>({
      field("max_target", &S::max_target, byte_size(16, 16 * mib)),
      field("max_head", &S::max_head, byte_size(256, 16 * mib)),
      field("max_key_body", &S::max_key_body, byte_size(1, 1024 * mib)),
      field("head_timeout", &S::head_timeout, timeout()),
      field("idle_timeout", &S::idle_timeout, timeout()),
      field("body_timeout", &S::body_timeout, timeout()),
      field("max_connections", &S::max_connections,
            optional_of(whole_number<std::size_t>(1, max_connection_count), {"auto"})),
  });
}

Type<AdminSettings> admin_type() {
  using S = AdminSettings;
  const auto listen = field("listen", &S::listen,
                            optional_of(section_or_first(plain_listener_fields()), {"off", "false", "no"}));
  auto type = section_with_secret<S>({listen}, "token", &S::token);
  type.read = [read = type.read](const Node& node, S& admin, Reader& reader) {
    read(node, admin, reader);
    if (escape_control_characters(admin.token) == admin.token && trim(admin.token) == admin.token) return;
    reader.report(*node.find(node.find("token_file") != nullptr ? "token_file" : "token"),
                  "cannot be sent in a header: it has a control character, or a space at one end");
  };
  return short_or_long(listen.type, type);
}

Type<LogSettings> log_type() {
  using S = LogSettings;
  using enum LogLevel;
  return section<S>({
      field("level", &S::level,
            choice<LogLevel>({{"debug", debug},
                              {"info", info},
                              {"warn", warn},
                              {"warning", warn},
                              {"error", error},
                              {"off", off}})),
      field("format", &S::format, choice<LogFormat>({{"text", LogFormat::text}, {"json", LogFormat::json}})),
      field("access", &S::access, boolean()),
  });
}

// The top level's `single_flight`: what routes inherit, and process-wide settings.
Type<Settings> single_flight_type() {
  using S = Settings;
  using enum Distributed;
  const auto inherited = [](const Type<SingleFlight>& type) {
    return member(&S::defaults, member(&RouteSettings::single_flight, type));
  };
  Fields<S> fields{
      field("lease", &S::lease, positive_duration("the lock would expire as it is taken")),
      field("distributed", &S::distributed,
            choice<Distributed>({{"auto", automatic},
                                 {"true", on},
                                 {"false", off},
                                 {"yes", on},
                                 {"no", off},
                                 {"on", on},
                                 {"off", off}})),
  };
  for (const auto& each : waiting_fields()) fields.push_back(field(each.key, inherited(each.type)));
  return short_or_long(inherited(member(&SingleFlight::enabled, boolean())), section(fields));
}

}  // namespace

const Type<Settings>& settings_type() {
  using S = Settings;
  // `defaults` and `routes` stay last: they inherit from what is read before them.
  static const auto type = section<S>({
      field("listen", &S::listen, list_of(listener_type())),
      field("origin", &S::defaults, member(&RouteSettings::origin, origin_type())),
      field("threads", &S::threads, optional_of(whole_number(1U, 1024U), {"auto"})),
      field("trusted_proxies", &S::trusted_proxies, list_of(cidr())),
      field("drain_delay", &S::drain_delay, duration()),
      field("drain_timeout", &S::drain_timeout, duration()),
      field("cache", &S::cache, cache_type()),
      field("single_flight", single_flight_type()),
      field("redis", &S::redis, optional_of(redis_type())),
      field("limits", &S::limits, limits_type()),
      field("admin", &S::admin, admin_type()),
      field("log", &S::log, log_type()),
      field("defaults", defaults_type()),
      field("routes", routes_type()),
  });
  return type;
}

}  // namespace herdgate::config
