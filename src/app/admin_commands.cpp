#include "app/admin_commands.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <stdexcept>

#include "app/admin_client.hpp"
#include "base/text.hpp"

namespace herdgate::app {

std::string request_purge(const config::AdminSettings& admin, const PurgeOptions& options) {
  boost::json::object body{{"soft", options.soft}};
  if (options.url) body["url"] = *options.url;
  if (options.prefix) body["prefix"] = *options.prefix;
  if (!options.tags.empty()) body["tags"] = boost::json::array(options.tags.begin(), options.tags.end());
  if (options.all) body["all"] = true;

  const auto reply = call_admin(admin, {"POST", "/purge", boost::json::serialize(body)});
  // Some other server at that address may respond with 200 to any request.
  const auto scope = reply.get_member("purged");
  if (reply.status != 200 || scope.empty()) throw std::runtime_error{reply.describe_error()};
  return std::string{options.soft ? "Soft-purged" : "Purged"} +
         (scope == "fleet" ? "; published to the fleet.\n" : " in this process, which has no Redis.\n");
}

std::string request_explanation(const config::AdminSettings& admin, const ExplainOptions& options) {
  const boost::json::object body{
      {"url", options.url},
      {"method", options.method},
      {"headers", boost::json::array(options.headers.begin(), options.headers.end())},
      {"body", options.body}};
  const auto reply = call_admin(admin, {"POST", "/explain", boost::json::serialize(body)});
  const auto explanation = reply.get_member("explanation");
  if (reply.status != 200 || explanation.empty()) throw std::runtime_error{reply.describe_error()};
  std::string lines;
  for (std::string_view rest = explanation; !rest.empty();) {
    lines.append(escape_control_characters(take_until(rest, '\n'))) += '\n';
  }
  return lines;
}

std::string request_health(config::AdminSettings admin) {
  admin.token.clear();  // The endpoint needs no token.
  const auto reply = call_admin(admin, {"GET", "/readyz", {}, 2s});
  if (reply.status != 200 || reply.get_member("status") != "ok")
    throw std::runtime_error{reply.describe_error()};
  return reply.get_member("redis") == "down" ? "Ready, but Redis is down.\n" : "Ready.\n";
}

}  // namespace herdgate::app
