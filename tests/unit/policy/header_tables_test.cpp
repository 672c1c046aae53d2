#include <doctest/doctest.h>

#include <sstream>

#include "http/accept.hpp"
#include "policy/headers.hpp"
#include "policy/health.hpp"
#include "policy/response_headers.hpp"
#include "unit/config/loading.hpp"
#include "unit/http/heads.hpp"

namespace herdgate::policy {
namespace {

void for_each_word(std::string_view words, const auto& visit) {
  while (!words.empty()) {
    const auto word = take_until(words, ' ');
    CAPTURE(word);
    visit(word);
  }
}

}  // namespace

TEST_CASE("request headers are classified by the first pattern that matches") {
  using enum HeaderKind;
  for (const auto& [kind, names] : std::vector<std::pair<HeaderKind, std::string_view>>{
           {keyed, "Host X-Forwarded-Proto"},
           {negotiation, "Accept Accept-Language Accept-Encoding Origin"},
           {credential,
            "Cookie Authorization X_Api_Key X-Org-Id X-User-Request-Id X-Session-Trace-Id "
            "X-Amzn-Oidc-Identity "
            "X-MS-CLIENT-PRINCIPAL-ID X-Goog-Authenticated-User-Id"},
           {unkeyed,
            "User-Agent User_Agent Postman-Token X-Amz-Cf-Id X-Azure-Ref X-Azure-ClientIP X-AppGW-Trace-Id "
            "X-ARR-LOG-ID X-Varnish X-Timer Fastly-FF X-Kong-Request-Id Fly-Request-Id Fly-Client-IP Rndr-Id "
            "X-Vercel-Id X-Vercel-Forwarded-For DO-Connecting-IP X-NF-Request-Id X-NF-Client-Connection-IP "
            "Akamai-GRN Connect-Time x-ms-client-request-id X-Amzn-RequestId X-Turbo-Request-Id sw8 "
            "X-Instana-T grpc-trace-bin X-Original-Forwarded-For CloudFront-Viewer-Address "
            "Sec-CH-UA-Platform "
            "X-MSEdge-Ref X-Vercel-Proxy-Signature uber-trace-id X-Cloud-Trace-Context"},
           {always_selected,
            "X-HTTP-Method-Override X-Method-Override X-HTTP-Method X-Original-URL X-Original-Host "
            "X-Original-Authority X-Host "
            "X-Rewrite-URL X-Forwarded-Scheme X-Forwarded-Ssl X-Forwarded-Protocol X-Forwarded-Server "
            "Front-End-Https CF-Visitor CloudFront-Forwarded-Proto SCRIPT_NAME X-Envoy-Original-Path "
            "HX-Request "
            "HX-Target X-Inertia-Partial-Data Turbo-Frame RSC Next-Router-Prefetch X-Nextjs-Data X-PJAX "
            "X-Requested-With X-Middleware-Prefetch"},
           {identity,
            "X-Organization-Id X-Org X-Workspace X-Uid X-Warehouse-Id X-StoreId X-Forwarded-Groups "
            "X-SSL-Client-S-DN SSL-Client-Verify CF-IPCountry CloudFront-Viewer-Country X-Vercel-IP-Latitude "
            "CloudFront-Is-Mobile-Viewer CF-Device-Type X-Locale X-Merge-Request-Id X-GitHub-Api-Version "
            "Accept-Profile"},
           {unknown, "X-Shop X-Branch Content-Type Save-Data"}}) {
    for_each_word(names, [&](std::string_view name) { CHECK(classify_header(make_field(name)) == kind); });
  }
}

TEST_CASE("a route's patterns override neither credentials nor override headers") {
  const KeySettings key{.ignore_headers = {"x-*"}, .credentials = {"*-badge"}};
  using enum HeaderKind;
  for (const auto& [name, kind] :
       std::vector<std::pair<std::string_view, HeaderKind>>{{"X_Shop", unkeyed},
                                                            {"X-Org", unkeyed},
                                                            {"X_Badge", credential},
                                                            {"X-Token", credential},
                                                            {"X-Original-URL", always_selected}}) {
    CAPTURE(name);
    CHECK(classify_header(make_field(name), key) == kind);
  }
}

TEST_CASE("response headers issue a credential, go to the leader only, or are shared") {
  struct Row {
    bool is_credential;
    bool is_leader_only;
    std::string_view names;
  };
  const Route route{{}, 0, {}};
  const Request request{.route = &route};
  const auto selector = route.get_selector(Selector::Scope::none);
  for (const auto& row : std::vector<Row>{
           {true, true,
            "Authorization X-Auth-Token X_Auth_Token Cart-Token X-CSRFToken X-XSRF-TOKEN X-Session-Id "
            "Mcp-Session-Id woocommerce-session sw-context-token access-token X-Subject-Token X-WP-Nonce "
            "DPoP-Nonce X-Api-Key X-Guest-Id X-Set-Cookie X-Page-CSRF-Token X-Page-Access-Token X-Guest-UUID "
            "X-Cart-UUID X-User-Key PHPSESSID X-Bearer X-Ticket"},
           {false, true,
            "X-Request-Id X-Correlation-Id traceparent traceresponse X-Amzn-RequestId RateLimit "
            "X-Rate-Limit-Remaining x-ratelimit-remaining-tokens Server-Timing X-Debug-Token X-Auth-Mode "
            "X-Session-Timeout X-OAuth-Client-Id"},
           {false, false,
            "Surrogate-Key X-Cache-Key Link X-Next-Page-Token NextToken x-ms-continuation-token X-Cursor "
            "Access-Control-Allow-Credentials WWW-Authenticate X-Author X-Total-Tokens ETag X-Completion"}}) {
    for_each_word(row.names, [&](std::string_view name) {
      const auto response = http::parse_headers(std::string{name} + ": value");
      CHECK(find_issued_credential(response, request) == (row.is_credential ? name : ""));
      CHECK(is_for_leader_only(*response.begin(), request, *selector) == row.is_leader_only);
    });
  }
}

TEST_CASE("every pattern that the manual lists as issuing a credential does so") {
  const Route route{{}, 0, {}};
  const Request request{.route = &route};
  std::istringstream manual{config::testing::project_file("docs/sharing.md")};
  int pattern_count = 0;
  for (std::string line; std::getline(manual, line);) {
    if (!line.starts_with("| Issues a credential |")) continue;
    for (auto remaining = split_once(line, '`').second; !remaining.empty(); take_until(remaining, '`')) {
      std::string name{take_until(remaining, '`')};
      std::ranges::replace(name, '*', 'x');
      const auto response = http::parse_headers(name + ": value");
      CHECK(find_issued_credential(response, request) == name);
      ++pattern_count;
    }
  }
  CHECK(pattern_count >= 30);
}

TEST_CASE("health paths are distinguished from ordinary resources") {
  for_each_word(
      "/health /healthz/ /HealthCheck?a=1 /orders/health /actuator/health/readiness /actuator/health/db "
      "/q/health/live /-/ready /api/v1/ping /up /__heartbeat__ /_ah/health /_health",
      [](std::string_view path) { CHECK(is_health_path(path)); });
  for_each_word("/ /streams/live /health/articles /shopping /signup /mental-health /votes/up /a?b=/health *",
                [](std::string_view path) { CHECK_FALSE(is_health_path(path)); });
}

TEST_CASE("Accept admits a type by its most specific matching range") {
  struct Row {
    std::string accept;
    std::string_view type;
    bool is_accepted;
  };
  for (const auto& row :
       std::vector<Row>{{"application/json", "Application/JSON; charset=utf-8", true},
                        {"application/json; charset=utf-8", "application/json", true},
                        {"application/json", "application/xml", false},
                        {"text/*", "text/csv", true},
                        {"text/*", "texts/csv", false},
                        {"text/html, */*; q=.2", "application/json", true},
                        {"*/*, application/xml;q=0.0", "application/xml", false},
                        {"application/json; version=2", "application/json; version=1", false},
                        {"application/json; version=2", "application/json;version=\"2\"", true}}) {
    CAPTURE(row.accept);
    const auto request = http::parse_headers("Accept: " + row.accept);
    CHECK(http::accepts_media_type(request, row.type) == row.is_accepted);
    CHECK((row.is_accepted || http::may_exclude_media_types(request)));
  }
}

}  // namespace herdgate::policy
