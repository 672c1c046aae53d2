#include "loading.hpp"

namespace herdgate::config::testing {

TEST_CASE("tags and evicts are inherited, and may name the path's parameters") {
  using Tags = std::vector<std::string>;
  const auto routes = accepted(with_origin + R"(
defaults: {tags: site, evicts: "a, b"}
routes:
  - {path: "/a/{id}/{part}", tags: ["a:{id}", "{part}-{id}"], evicts: []}
  - {path: "/b/{id}", cache: false, evicts: ["a:{id}"]}
  - {path: /c}
)")
                          .routes;
  CHECK(routes.at(0).tags == Tags{"a:{id}", "{part}-{id}"});
  CHECK(routes.at(0).evicts.empty());
  CHECK(routes.at(1).evicts == Tags{"a:{id}"});
  CHECK(routes.at(2).tags == Tags{"site"});
  CHECK(routes.at(2).evicts == Tags{"a", "b"});
}

TEST_CASE("a tag that could never be filled in or matched is rejected") {
  const auto check_route = [](const std::string& route, const std::string& expected) {
    check_refused(with_origin + "routes: [{" + route + "}]", expected);
  };
  check_route("path: '/a/{id}', tags: ['a:{ID}']", "{ID}, which is not a parameter of the path /a/{id}");
  check_route("path: '/a/{id}', evicts: ['a:{}']", "{}, which is not a parameter");
  check_route("path: '/a/{id}', evicts: ['a:{id']", "unmatched brace");
  check_route("path: '/a/{id}', evicts: ['a:id}']", "unmatched brace");
  check_route("path: /a, tags: ['a b']", "white space or a comma");
  check_route("path: /a, evicts: ['a,b']", "white space or a comma");
  check_route("path: /a, tags: ['']", "routes[0].tags[0]");
  check_route("path: /a, cache: false, tags: [a]", "would do nothing");
  check_route("path: 'a/{id}', tags: ['{id}']", "must start with a slash");
  check_refused(with_origin + "defaults: {tags: ['{id}']}", "only a route with a path has parameters");
}

TEST_CASE("the admin token comes from its variable, the file or a file of its own, and is never shown") {
  const TemporaryDirectory directory;
  const auto from_file = with_origin + "admin: {token_file: " + directory.write("token", "s3cret\r\n") + "}";
  const Sources variable{.variables = {{"HERDGATE_ADMIN_TOKEN", "other"}}};
  CHECK(accepted(with_origin + "admin: {token: s3cret}").admin.token == "s3cret");
  CHECK(accepted(from_file).admin.token == "s3cret");
  CHECK_FALSE(print(accepted(from_file)).contains("s3cret"));
  CHECK(accepted(from_file, variable).admin.token == "other");
  CHECK(accepted(with_origin + "admin: ':7'", variable).admin.listen == ListenSettings{{"", 7}});
  CHECK_FALSE(accepted(with_origin + "admin: off", variable).admin.listen);
  check_refused(with_origin + "admin: {token: 's3cret '}", "admin.token: cannot be sent in a header");
}

TEST_CASE("a command that calls the admin API needs only the admin settings") {
  const TemporaryDirectory directory;
  Problems problems;
  Sources sources{.default_file = directory.path() / "absent"};
  CHECK(load_admin(sources, problems).listen == AdminSettings{}.listen);

  sources.file = directory.write("f", "origin: ${UNSET}\nadmin: {listen: ':7', token: s3cret}");
  CHECK(load_admin(sources, problems).listen == ListenSettings{{"", 7}});
  sources.flags = {{"admin", "unix:/a"}};
  CHECK(load_admin(sources, problems).listen == ListenSettings{{.path = "/a"}});
  CHECK(load_admin(sources, problems).token == "s3cret");
  CHECK(problems.empty());

  sources.file = sources.default_file;
  load_admin(sources, problems);
  CHECK(problems.size() == 1);
}

}  // namespace herdgate::config::testing
