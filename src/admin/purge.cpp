#include "admin/endpoints.hpp"
#include "admin/purge_request.hpp"
#include "fleet/purger.hpp"

namespace herdgate::admin {

void serve_purge(const AdminCall& call) {
  auto parsed = parse_purge(call.body, call.daemon.config->router);
  if (!parsed) return call.response.send(http::Problem::bad_request(parsed.error()));
  auto completion =
      fleet::start_purge(std::move(*parsed), call.daemon.coalescer.purges(), call.daemon.fleet, call.signal);
  call.resume = [completion = std::move(completion)](const AdminCall& waiting) {
    using enum fleet::PurgeCompletion::Scope;
    switch (completion->scope.load()) {
      case pending: return;
      case fleet:
        return waiting.respond_json({{"purged", waiting.daemon.fleet != nullptr ? "fleet" : "process"}});
      case this_replica:
        return waiting.response.send(
            http::Problem{503, "destination_unavailable",
                          "only this replica was purged, because Redis is unavailable; it will "
                          "tell the others when Redis is back"});
    }
  };
}

}  // namespace herdgate::admin
