#include "policy/headers.hpp"

#include <array>

#include "policy/header_table.hpp"

namespace herdgate::policy {
namespace {

using http::Name;

// The first match wins. An accidental match must cause a miss and never a leak, so the unkeyed patterns
// follow the credential patterns.
constexpr auto request_header_rules = std::to_array<HeaderRule<HeaderKind>>({
    // These would match a credential pattern.
    {HeaderKind::unkeyed,
     "user-agent sec-fetch-user postman-token x-appengine-user-ip x-vercel-proxy-signature*"},
    {HeaderKind::always_selected, "*-authority"},

    {HeaderKind::credential,
     "cookie *auth* *token* *key* *secret* *session* *jwt* *oidc* *cert* *signature* *user* *email* *role* "
     "*principal* *account* *tenant* *org-* *customer* *consumer* *client-id* *passw* *credential* remote-* "
     "cf-access-*"},

    // These would match a request id, but name a resource.
    {HeaderKind::identity, "*merge-request-id *pull-request-id *change-request-id *service-request-id"},
    {HeaderKind::unkeyed, request_id_patterns},
    // HTTP and browsers
    {HeaderKind::unkeyed, "priority referer sec-fetch-* sec-ch-ua* dnt sec-gpc upgrade-insecure-requests"},
    // The client's address and connection
    {HeaderKind::unkeyed,
     "*forwarded-for *proxied-for *client-ip *clientip *connecting-ip *connecting-ipv6 *connection-ip "
     "*real-ip *socketip *client-port cf-pseudo-ipv4 cloudfront-viewer-address cloudfront-viewer-asn "
     "cloudfront-viewer-tls cloudfront-viewer-http-version cloudfront-viewer-header-* cloudfront-viewer-ja*"},
    // CDNs, load balancers and platforms
    {HeaderKind::unkeyed,
     "cdn-loop cf-ew-via cf-warp-tag-id fastly-ff x-timer akamai-origin-hop x-akamai-config-log-detail "
     "x-azure-requestchain* x-request-start x-queue-start connect-time total-route-time render-proxy-ttl "
     "x-railway-edge x-appengine-request-log-id x-appengine-timeout-ms function-execution-id "
     "amz-sdk-request"},
    // Tracers
    {HeaderKind::unkeyed,
     "baggage x-datadog-* newrelic x-newrelic-* x-dynatrace* x-dtc x-dtpc x-instana-* sw8 sw8-* ot-tracer-* "
     "x-ot-span-context grpc-trace-bin x-honeycomb-trace singularityheader"},
    // Service meshes
    {HeaderKind::unkeyed,
     "x-envoy-attempt-count x-envoy-expected-rq-timeout-ms x-envoy-external-address x-envoy-internal "
     "x-envoy-decorator-operation x-envoy-force-trace x-envoy-peer-metadata* l5d-ctx-*"},

    // The method, URL and host
    {HeaderKind::always_selected,
     "*-override x-http-method x-original-* x-rewrite-* x-forwarded-method x-forwarded-uri x-forwarded-url "
     "x-forwarded-path x-forwarded-server x-forwarded-script-name x-host *-orig-host *-original-host "
     "x-script-name script-name path-info x-envoy-original-* x-replaced-path x-matched-path x-invoke-* "
     "x-now-route-matches x-waws-unencoded-url x-amz-website-redirect-location proxy"},
    // The scheme
    {HeaderKind::always_selected, "*-scheme *-ssl *-proto *-protocol *https *forwarded-port cf-visitor"},
    // Fragments and data requests of page frameworks
    {HeaderKind::always_selected,
     "hx-* x-inertia* turbo-frame rsc next-router-* next-url x-nextjs-* x-middleware-* x-requested-with "
     "x-pjax* x-up-* x-livewire* x-alpine-* datastar-request"},

    // Tenants and users
    {HeaderKind::identity,
     "*id *ids *org* *workspace* *project* *group* *team* *company* *realm* *scope* *permission* *identity* "
     "*subject* *claim* *login* *member* *ssl-client* x-ssl-* *-dn x-forwarded-* x-hasura-* tailscale-*"},
    // Locales and devices
    {HeaderKind::identity,
     "*country* *region* *city* *continent* *geo* *locale* *lang *language *currency* *timezone* *time-zone* "
     "cf-ip* cloudfront-viewer-* cloudfront-is-* x-vercel-ip-* x-akamai-edgescape *device* *mobile* "
     "*platform*"},
    // Versions and schemas of an API
    {HeaderKind::identity, "*api-version accept-version accept-profile prefer"},
});

constexpr http::Names credential_names{Name::authorization, Name::cookie};

// By http::Name, so that the common headers need no look-up by text.
constexpr auto kinds_by_name = [] {
  std::array<HeaderKind, 64> kinds{};
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    const auto name = static_cast<Name>(index);
    kinds[index] = keyed_names.has(name) ? HeaderKind::keyed : HeaderKind::unknown;
    if (unkeyed_names.has(name)) kinds[index] = HeaderKind::unkeyed;
    if (negotiation_names.has(name)) kinds[index] = HeaderKind::negotiation;
    if (credential_names.has(name)) kinds[index] = HeaderKind::credential;
  }
  return kinds;
}();

[[gnu::noinline]] HeaderKind classify_by_rules(std::string_view name) {
  thread_local HeaderTable<HeaderKind> table{request_header_rules, HeaderKind::unknown};
  return table.classify(name);
}

[[gnu::noinline]] HeaderKind apply_key_settings(HeaderKind kind, std::string_view name,
                                                const KeySettings& key) {
  if (kind == HeaderKind::credential || kind == HeaderKind::keyed) return kind;
  if (matches_any_pattern(key.credentials, name)) return HeaderKind::credential;
  if (kind == HeaderKind::always_selected) return kind;
  return matches_any_pattern(key.ignore_headers, name) ? HeaderKind::unkeyed : kind;
}

}  // namespace

HeaderKind classify_header(const http::Field& field) {
  const auto kind = kinds_by_name[std::to_underlying(field.id)];
  return kind == HeaderKind::unknown ? classify_by_rules(field.name) : kind;
}

HeaderKind classify_header(const http::Field& field, const KeySettings& key) {
  const auto kind = classify_header(field);
  return key.credentials.empty() && key.ignore_headers.empty() ? kind
                                                               : apply_key_settings(kind, field.name, key);
}

}  // namespace herdgate::policy
