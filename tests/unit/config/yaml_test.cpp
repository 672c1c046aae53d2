#include <boost/algorithm/string/replace.hpp>

#include "loading.hpp"

namespace herdgate::config::testing {

TEST_CASE("a file works however it was saved") {
  const auto clean = project_file("config/herdgate.yaml");
  const auto expected = print(accepted(clean));
  CHECK(print(accepted("\xEF\xBB\xBF" + boost::replace_all_copy(clean, "\n", "\r\n"))) == expected);
  CHECK(print(accepted(boost::replace_all_copy(clean, "\n", "\r"))) == expected);
  CHECK(print(accepted("---\n" + clean + "---\n")) == expected);
  CHECK(accepted(R"({"origin": "http://api", "threads": 2})").threads == 2U);
  CHECK(accepted(with_origin + "routes:\n  # - path: /a\ncache:\n").routes.empty());
}

TEST_CASE("a map's own keys override merged ones, and earlier merges override later ones") {
  const auto routes = accepted(with_origin + R"(
x-a: &a {ttl: 1s, share: everyone}
x-b: &b {<<: *a, ttl: 2s, not_found_ttl: 3s}
routes:
  - {ttl: 9s, <<: *b, path: /own}
  - {<<: [*a, *b], path: /list}
  - {<<: *a, path: /uncached, cache: false}
)")
                          .routes;
  CHECK(routes.at(0).ttl == 9s);
  CHECK(routes.at(0).share == policy::Share::everyone);
  CHECK(routes.at(1).ttl == 1s);
  CHECK(routes.at(1).not_found_ttl == 3s);
  CHECK_FALSE(routes.at(2).ttl);
}

TEST_CASE("YAML that is broken, ambiguous or endless is rejected") {
  check_refused(with_origin + "routes:\n  - host: *.example.com\n", "f:3: not valid YAML");
  check_refused(with_origin + "---\nthreads: 1\n", "f:3: a second YAML document");
  check_refused(with_origin + "log: {<<: 5}", "takes an alias of a map");
  check_refused(with_origin + "threads: !env 1", "a YAML tag means");
  check_refused(with_origin + "x-a: &a [*a]", "inside its own anchor");
  check_refused(with_origin + "x-a: " + std::string(1000, '[') + std::string(1000, ']'), "nested too deeply");
  check_refused(with_origin + "#" + std::string(mib, ' '), "larger than 1MiB");
  check_refused(with_origin + "threads:\u00A01", "f:2: has a no-break space");
  check_refused(",", "not valid YAML");
  check_refused("origin=http://api", "expected \"key: value\" lines");

  std::ostringstream bomb;
  bomb << with_origin << "x-0: &a0 [x, x]\n";
  for (int i = 1; i < 28; ++i)
    bomb << "x-" << i << ": &a" << i << " [*a" << i - 1 << ", *a" << i - 1 << "]\n";
  check_refused(bomb.str(), "once aliases are expanded");
}

TEST_CASE("variables expand inside values, once, and never into structure") {
  const Sources sources{.variables = {{"PORT", "81"}, {"EMPTY", ""}, {"ODD", "a: [b] #${PORT}"}}};
  const auto settings = accepted(
      "origin: http://${HOST:-api}:${PORT}\nthreads: ${EMPTY:-3}\ntrusted_proxies: ${EMPTY}\nroutes:\n"
      "- path: /a\n  name: ${ODD}\n- path: /b\n  name: $5 $${PORT}\n# ${UNSET}\n",
      sources);
  CHECK(settings.defaults.origin.address == Address{"api", 81});
  CHECK(settings.threads == 3U);
  CHECK(settings.trusted_proxies.empty());
  CHECK(settings.routes.at(0).name == "a: [b] #${PORT}");
  CHECK(settings.routes.at(1).name == "$5 ${PORT}");
  check_refused("origin: ${UNSET}", "f:1: origin: the variable UNSET is not set");
  check_refused("origin: ${PORT", "write a variable as", sources);
  check_refused("origin: ${PORT:80}", "write a variable as", sources);
  check_refused(with_origin + "${PORT}: 1", "${PORT}: unknown key", sources);
}

}  // namespace herdgate::config::testing
