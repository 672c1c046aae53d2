#include "loading.hpp"

namespace herdgate::config::testing {
namespace {

// Each case is a second line for the file, and a part of the one problem that it causes.
void check_each_refused(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [line, expected] : cases) check_refused(with_origin + line, expected);
}

}  // namespace

TEST_CASE("every problem is reported at once, in the file's order") {
  const auto loaded =
      load_text("routes:\n  - path: /a\n    ttl: 20\n    shar: auto\nthreads: 0\nthreads: 2\n" + with_origin);
  CHECK(format_problems(loaded.problems) ==
        "f:3: routes[0].ttl: \"20\" needs a unit, as in 20s\n"
        "f:4: routes[0].shar: unknown key; did you mean share?\n"
        "f:5: threads: \"0\" is not a whole number from 1 to 1024\n"
        "f:6: threads: repeated key; it is already set on line 5\n");
}

TEST_CASE("single flight settings that cannot work are rejected, with the key and the reason") {
  check_each_refused({
      {"single_flight: {wait_timeout: 0}",
       "f:2: single_flight.wait_timeout: \"0\" must be positive, or no request"},
      {"single_flight: {wait_timeout: -1s, lease: 5s}",
       "single_flight.wait_timeout: \"-1s\" must be positive"},
      {"single_flight: {lease: 0s, wait_timeout: 1m}",
       "single_flight.lease: \"0s\" must be positive, or the lock"},
      {"single_flight: {lease: 10s}",
       "single_flight.lease: 10s must be longer than wait_timeout (10s), or the lock"},
      {"single_flight: {lease: 30s}\nroutes: [{path: /a, single_flight: {wait_timeout: 1m}}]",
       "f:2: single_flight.lease: 30s must be longer than the wait_timeout of route /a (1m)"},
      {"routes: [{path: /a, single_flight: {wait_timeout: 0s}}]",
       "routes[0].single_flight.wait_timeout: \"0s\" must"},
      {"single_flight: {distributed: true}", "single_flight.distributed: true needs redis"},
  });
}

TEST_CASE("what would do nothing, or something else than it seems to, is rejected") {
  check_each_refused({
      {"admin: {token: $ADMIN_TOKEN}", "write a variable as ${NAME}, with braces"},
      {"routes: [{path: '/orders/{id}'}, {path: /orders/live/, cache: false}]", "can never match"},
      {"routes: [{path: /docs/*}, {path: /Docs/x}]", "can never match"},
      {"routes: [{path: '/p/[id]'}]", "write a whole segment as {name}"},
      {"routes: [{path: '/m;v=1'}]", "a semicolon"},
      {"defaults: {key: {cookies: [all]}}", "write all without a list"},
      {"defaults: {key: {ignore_query: true}}", "is no parameter's name"},
      {"defaults: {key: {ignore_query: utm_* gclid}}", "must be one parameter's name"},
      {"defaults: {key: {ignore_headers: [X-Auth-*]}}", "counts as a credential"},
      {"limits: {max_target: 128KiB}", "raise limits.max_head (64KiB) too"},
  });
  CHECK(accepted(with_origin + "routes: [{path: /a}, {path: /A}, {path: '/{id}'}, {path: /a/}]")
            .routes.size() == 4);
  CHECK(accepted(with_origin + "defaults: {key: {version: $$V1}}").defaults.key.version == "$V1");
}

TEST_CASE("a punctuation error does not print a secret as a key") {
  for (const std::string line : {"redis: {url: 'redis://a', namespace: b, password:SEKRET}",
                                 "redis: {url: 'redis://a', namespace: b, password: ab,SEKRET}",
                                 "admin: {token SEKRET}", "admin: {SEKRET==}"}) {
    CAPTURE(line);
    const auto problems = load_text(with_origin + line).problems;
    CHECK(problems.size() == 1);
    CHECK_FALSE(format_problems(problems).contains("SEKRET"));
  }
}

TEST_CASE("an origin that is more or less than a host and port is rejected") {
  check_refused("", "f: origin: the API's URL is required");
  check_refused("origin: {max_queue: 1}", "f:1: origin: the API's URL is required");
  check_refused("origin: localhost:3000", "has no scheme");
  check_refused("origin: ftp://api", "scheme that is not supported");
  check_refused("origin: http://api/v1", "has a path");
  check_refused("origin: http://api?key=secret", "origin: the value has a query");
  check_refused("origin: http://user:secret@api", "origin: the value has credentials");
  check_refused("origin: http://api:65616", "at most 65535");
  check_refused("origin: http://api:0", "has port 0");
  check_refused("origin: http://127.0.0.256", "neither a host name nor an IP address");
  check_refused("origin: unix:/" + std::string(200, 'a'), "too long");
}

TEST_CASE("malformed values and unknown keys are rejected") {
  check_each_refused({
      {"listen: 8080", "write 127.0.0.1:8080, or :8080"},
      {"listen: localhost", "is not an address"},
      {"listen: []", "at least one address"},
      {"listen: {}", "needs an address"},
      {"listen: [':81', ':81']", "listed twice"},
      {"listen: 127.0.0.1:9180", "listen and admin.listen are both"},
      {"listen: {address: 'unix:/a', mode: 0690}", "not an octal mode"},
      {"threads:", "threads: has no value"},
      {"threads: [1]", "takes a single value"},
      {"cache: false", "cache: expected a map"},
      {"cache: {max_memory: 256}", "needs a unit"},
      {"cache: {max_memory: 1MiB, max_object: 2MiB}", "cache.max_object: 2MiB could never be stored"},
      {"trusted_proxies: [10.0.0.0/33]", "trusted_proxies[0]"},
      {"log: {level: loud}", "is not debug, info, warn, error or off"},
      {"log: {level: \"a\\nb\"}", "a\\x0ab"},
      {"defaults: {ttl: -1s}", "must not be negative"},
      {"defaults: {path: /a}", "did you mean routes.path?"},
      {"ttl: 5s", "did you mean defaults.ttl or routes.ttl?"},
      {"Threads: 1", "did you mean threads?"},
      {"sandwich: 1", "unknown key; here you can set listen, origin"},
  });
}

TEST_CASE("a setting that would do nothing is rejected") {
  check_each_refused({
      {"listen: {address: ':80', mode: 0660}", "listen.mode: would do nothing"},
      {"routes: [{path: /a, cache: false, ttl: 1s}]", "routes[0].ttl: would do nothing"},
      {"routes: [{path: /a, cache: false, share: everyone}]", "routes[0].share: would do nothing"},
      {"routes: [{path: /a, cache: false, single_flight: true}]",
       "routes[0].single_flight: would do nothing"},
      {"routes: [{path: /a, not_found_ttl: 1s}]", "routes[0].not_found_ttl: would do nothing"},
      {"routes: [{path: /a, ttl: 20, not_found_ttl: 1s}]", "routes[0].ttl: \"20\" needs a unit"},
      {"defaults: {not_found_ttl: 1s}", "defaults.not_found_ttl: would do nothing"},
      {"defaults: {cache: false, ttl: 1s}\nroutes: [{path: /a, cache: true, ttl: 2s}]",
       "defaults.ttl: would do nothing"},
      {"defaults: {origin: 'http://other'}", "would replace the top origin"},
  });
}

TEST_CASE("a caching setting that the route could not use is rejected") {
  const auto check_idle = [](const std::string& beside, const std::string& setting) {
    check_refused(with_origin + "routes: [{path: /a, " + beside + ", " + setting + "}]",
                  "routes[0]." + setting.substr(0, setting.find(':')) + ": would do nothing");
  };
  for (const auto* setting : {"override_origin: true", "heuristic_freshness: true",
                              "stale_while_revalidate: 1s", "stale_if_error: 1s", "early_refresh: true",
                              "methods: [POST]", "key: {sort_query: true}", "obey_client: true"}) {
    check_idle("cache: false", setting);
  }
  check_idle("ttl: none", "override_origin: true");
  check_idle("ttl: 1s, override_origin: true", "heuristic_freshness: true");
  check_idle("single_flight: false", "stale_while_revalidate: 1s");
  check_idle("single_flight: false", "early_refresh: true");
  check_each_refused({
      {"defaults: {override_origin: true}", "defaults.override_origin: would do nothing"},
      {"defaults: {cache: false, key: {version: a}}", "defaults.key: would do nothing"},
  });
}

TEST_CASE("methods and key settings that are malformed or unsafe are rejected") {
  check_each_refused({
      {"defaults: {methods: [POST]}", "defaults.methods: would treat every such request as a read"},
      {"methods: [POST]", "did you mean routes.methods?"},
      {"routes: [{path: /a, methods: [PUT]}]", "\"PUT\" is not GET, HEAD, POST or QUERY"},
      {"defaults: {key: {headers: [X Shop]}}", "key.headers[0]: \"X Shop\" is not a header name"},
      {"defaults: {key: {headers: [X-*]}}", "only whole names"},
      {"defaults: {key: {credentials: [X-*-Id]}}", "a * at either end"},
      {"defaults: {key: {ignore_headers: ['*']}}", "a * at either end"},
      {"defaults: {key: {ignore_headers: [Cookie]}}", "counts as a credential"},
      {"defaults: {key: {ignore_headers: [X-Api-Key]}}", "counts as a credential"},
      {"defaults: {key: {ignore_headers: [Host]}}", "is part of every key"},
      {"defaults: {key: {cookies: [sid=secret]}}", "key.cookies[0]: must be one cookie's whole name"},
      {"defaults: {key: {cookies: }}", "key.cookies: has no value"},
      {"defaults: {key: {ignore_query: [a=1]}}", "key.ignore_query[0]: must be one parameter's name"},
  });
}

TEST_CASE("a route that can never match, or is indistinguishable, is rejected") {
  check_each_refused({
      {"routes:\n- path: /a/*\n- path: /a/{id}",
       "f:4: routes[1]: /a/{id} can never match: the first match wins, and /a/* on line 3"},
      {"routes: [{host: '*.a.com'}, {host: b.a.com, path: /x}]", "routes[1]: b.a.com/x can never match"},
      {"routes: [{ttl: 1s}]", "needs a path or a host"},
      {"routes: [/a]", "routes[0]: expected a map"},
      {"routes: [{path: a}, {path: /b}]", "routes[0].path: \"a\" must start with a slash"},
      {"routes: [{path: /a, name: x}, {path: /b, name: x}]", "the name x is already"},
      {"routes: [{path: /a, name: default}]", "the name default is already"},
  });
  CHECK(accepted(with_origin + "routes: [{path: /a/b}, {path: /a/*, host: a.com}, {path: /a/*}]")
            .routes.size() == 3);
}

}  // namespace herdgate::config::testing
