#include "cache/sharing_log.hpp"

#include "observe/log.hpp"
#include "policy/header_patterns.hpp"
#include "policy/response_headers.hpp"
#include "policy/split_cause.hpp"

namespace herdgate::cache {

void record_split(WorkerContext& context, const policy::Request& request, const std::string& header,
                  const policy::Selector* selector) {
  const policy::Route& route = *request.route;
  if (!context.counters.count_split(context.get_route_counters(route), header) ||
      !observe::is_first_occurrence("split " + header)) {
    return;
  }
  observe::log(observe::Level::info,
               "requests that differ in the header {} get separate responses (first seen on route {}); {}",
               header, route.settings.name,
               policy::describe_remedy(policy::find_split_cause(header, route, selector)));
}

void log_response_headers(const policy::Request& request, const http::Head& response,
                          const policy::Cacheability& cacheability) {
  const policy::RouteSettings& route = request.route->settings;
  if (cacheability.reason == policy::UnshareableReason::credential) {
    const auto header = to_lower(policy::find_issued_credential(response, request));
    if (!observe::is_first_occurrence("credential " + header)) return;
    observe::log(
        observe::Level::info,
        "responses with the header {} issue a credential, so they are not shared (first seen on route {})",
        header, route.name);
  }
  if (!cacheability.selector || route.key.ignore_headers.empty()) return;
  response.for_each_member(http::Name::vary, [&](std::string_view name) {
    if (!policy::matches_any_pattern(route.key.ignore_headers, name) ||
        !observe::is_first_occurrence("ignored " + to_lower(name))) {
      return;
    }
    observe::log(
        observe::Level::warn,
        "key.ignore_headers has no effect on the header {} where the origin's Vary names it (first seen "
        "on route {}); remove it from the origin's Vary",
        to_lower(name), route.name);
  });
}

}  // namespace herdgate::cache
