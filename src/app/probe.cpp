#include "app/probe.hpp"

#include <set>

#include "cache/context.hpp"
#include "fleet/fleet.hpp"
#include "net/connector.hpp"
#include "observe/log.hpp"

namespace herdgate::app {
namespace {

class OriginProbe final : private Waker {
 public:
  // Why the origin cannot be reached, if it cannot.
  static std::optional<std::string> run(const policy::OriginSettings& origin, const net::TlsPtr& tls) {
    OriginProbe probe{origin, tls};
    probe.notifier_.notify();
    probe.loop_.run();
    if (probe.status_ == net::Connector::Status::connected) return std::nullopt;
    return probe.connector_.cause();
  }

 private:
  OriginProbe(const policy::OriginSettings& origin, const net::TlsPtr& tls)
      : destination_{std::make_shared<net::Destination>(loop_, origin.address, tls)},
        connector_{*destination_, stream_, timer_, notifier_, origin.connect_timeout} {}

  void wake() override {
    if (status_ == net::Connector::Status::pending) status_ = connector_.poll();
    if (status_ != net::Connector::Status::pending) loop_.stop();
  }

  net::Loop loop_;
  Notifier notifier_{loop_.mailbox(), *this};
  net::Timer timer_{loop_, *this};
  net::Stream stream_{loop_, *this};
  std::shared_ptr<net::Destination> destination_;
  net::Connector connector_;
  net::Connector::Status status_ = net::Connector::Status::pending;
};

}  // namespace

void check_certificates(const config::Settings& settings) {
  const cache::RuntimeConfig runtime{settings};
  auto contexts = runtime.listener_tls;
  for (const auto& [group, tls] : runtime.origin_tls) contexts.push_back(tls);
  if (settings.redis)
    contexts.push_back(net::TlsContext::load(net::TlsContext::Side::client, settings.redis->tls));
  for (const auto& tls : contexts) {
    if (tls) tls->check_dates();
  }
}

std::vector<std::string> probe_connections(const config::Settings& settings) {
  const observe::Log silent{{config::LogLevel::off}};
  std::vector<std::string> failures;
  const cache::RuntimeConfig runtime{settings};
  std::set<std::string> tried;
  for (const auto& group : runtime.origins) {
    const policy::OriginSettings& origin = group->settings();
    const auto tls = origin.tls.value_or(TlsSettings{});
    // Routes whose origins differ only in timeouts or limits need only one probe.
    const auto connection_key = fmt::format("{} {} {} {} {}", origin.address.to_string(),
                                            origin.tls.has_value(), tls.ca, tls.cert, tls.server_name);
    if (!tried.insert(connection_key).second) continue;
    if (const auto cause = OriginProbe::run(origin, runtime.origin_tls.at(group.get()))) {
      failures.push_back(
          fmt::format("cannot connect to the origin at {}: {}", origin.address.to_string(), *cause));
    }
  }
  if (settings.redis) {
    store::PurgeTable purges;
    net::Loop loop;
    fleet::Fleet fleet{loop, *settings.redis, purges};
    const auto handle_startup = [&](const std::optional<std::string>& cause) {
      if (cause) {
        failures.push_back(
            fmt::format("cannot use Redis at {}: {}", redis::describe_deployment(*settings.redis), *cause));
      }
      loop.stop();
    };
    fleet.start({[](std::string_view /*token*/) {}, [] {}, handle_startup});
    loop.run();
  }
  return failures;
}

}  // namespace herdgate::app
