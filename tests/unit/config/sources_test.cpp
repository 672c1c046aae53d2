#include "app/command_line.hpp"
#include "config/cgroup.hpp"
#include "loading.hpp"

namespace herdgate::config::testing {

TEST_CASE("flags override variables, which override the file") {
  const auto settings = accepted(
      "origin:\n  url: ${UNSET}\n  max_queue: 7\nthreads: 1\nlog: {level: warn}\ndefaults: {ttl: 1s}\nadmin: "
      "off",
      {.flags = {{"origin", "http://flag"}, {"threads", "3"}, {"listen", ":1, :2"}, {"admin", ":3"}},
       .variables = {{"HERDGATE_THREADS", "2"},
                     {"HERDGATE_TTL", "2s\r"},
                     {"HERDGATE_LOG_LEVEL", ""},
                     {"HERDGATE_TRUSTED_PROXIES", "10.0.0.0/8,::1"}}});
  CHECK(settings.defaults.origin == policy::OriginSettings{.address = {"flag", 80}, .max_queue = 7});
  CHECK(settings.threads == 3U);
  CHECK(settings.defaults.ttl == 2s);
  CHECK(settings.log.level == LogLevel::warn);
  CHECK(settings.listen == std::vector<ListenSettings>{{{"", 1}}, {{"", 2}}});
  CHECK(settings.admin.listen == ListenSettings{{"", 3}});
  CHECK(settings.trusted_proxies.size() == 2);
}

TEST_CASE("a problem names the flag or variable that caused it") {
  check_refused(with_origin, "--ttl: defaults.ttl: \"20\" needs a unit", {.flags = {{"ttl", "20"}}});
  check_refused(with_origin, "HERDGATE_SHARE: defaults.share:", {.variables = {{"HERDGATE_SHARE", "all"}}});
}

TEST_CASE("the default file is read only when neither a file nor an origin is given") {
  const TemporaryDirectory directory;
  Sources sources{.default_file = directory.path() / "default"};
  CHECK(format_problems(load(sources).problems).contains("does not exist; name the API with --origin URL"));
  directory.write("default", with_origin + "threads: 1");
  CHECK(load(sources).settings.value().threads == 1U);
  sources.variables["HERDGATE_ORIGIN"] = "http://api";
  CHECK_FALSE(load(sources).settings.value().threads);
  sources.variables["HERDGATE_CONFIG"] = directory.write("variable", "threads: 2");
  CHECK(load(sources).settings.value().threads == 2U);
  sources.file = directory.write("flag", "threads: 3");
  CHECK(load(sources).settings.value().threads == 3U);
}

TEST_CASE("a file that cannot be read is rejected with the cause") {
  const TemporaryDirectory directory;
  CHECK(format_problems(load({.file = directory.path() / "absent"}).problems)
            .contains("absent: cannot be read: No such file"));
  CHECK(
      format_problems(load({.file = directory.path()}).problems).contains("cannot be read: Is a directory"));
}

TEST_CASE("the memory limit is the lowest of the cgroup and its ancestors") {
  const TemporaryDirectory root;
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/memory.max", "max\n");
  CHECK_FALSE(read_cgroup_memory_limit(root.path()));
  root.write("sys/fs/cgroup/memory.max", "3000\n");
  root.write("sys/fs/cgroup/a/memory.max", "2000\n");
  CHECK(read_cgroup_memory_limit(root.path()) == 2000U);
  root.write("proc/self/cgroup", "3:cpu:/x\n2:memory:/docker/x\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  CHECK(read_cgroup_memory_limit(root.path()) == 1000U);
}

TEST_CASE("the CPU limit is the lowest quota of the cgroup and its ancestors, rounded up") {
  const TemporaryDirectory root;
  CHECK_FALSE(read_cgroup_cpu_limit(root.path()));
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  CHECK_FALSE(read_cgroup_cpu_limit(root.path()));
  root.write("sys/fs/cgroup/cpu.max", "400000 100000\n");
  CHECK(read_cgroup_cpu_limit(root.path()) == 4U);
  root.write("sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  CHECK(read_cgroup_cpu_limit(root.path()) == 3U);

  root.write("proc/self/cgroup", "4:cpuset:/x\n3:cpu,cpuacct:/docker/x\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK_FALSE(read_cgroup_cpu_limit(root.path()));
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "10000\n");
  CHECK(read_cgroup_cpu_limit(root.path()) == 1U);
}

TEST_CASE("the command line chooses an action and collects the flags") {
  using Action = app::Command::Action;
  std::ostringstream out;
  std::ostringstream err;
  const auto parse = [&](const std::vector<const char*>& words) {
    return app::parse_command_line(words, out, err);
  };

  const auto run = parse({"herdgate", "--config", "a.yaml", "--ttl=20s"});
  CHECK(run.action == Action::run);
  CHECK(run.sources.file == "a.yaml");
  CHECK(run.sources.flags == Variables{{"ttl", "20s"}});

  const auto check = parse({"herdgate", "--threads", "2", "check", "b.yaml", "--print", "--admin", "off"});
  CHECK(check.action == Action::check);
  CHECK(check.print);
  CHECK(check.sources.file == "b.yaml");
  CHECK(check.sources.flags == Variables{{"threads", "2"}, {"admin", "off"}});

  CHECK(parse({"herdgate", "--help"}).action == Action::printed_help);
  CHECK(out.str().contains("HERDGATE_ORIGIN"));
  CHECK(parse({"herdgate", "--version"}).action == Action::printed_help);
  CHECK(out.str().contains("\nherdgate 0."));
  CHECK(err.str().empty());
  CHECK(parse({"herdgate", "--orign", "x"}).action == Action::usage_error);
  CHECK(err.str().contains("--orign"));
}

TEST_CASE("an image's default address is overridden by a file's") {
  const Sources image{.variables = {{"HERDGATE_DEFAULT_LISTEN", ":8080"}}};
  CHECK(testing::accepted(testing::with_origin, image).listen.at(0).address.to_string() == ":8080");
  CHECK(testing::accepted(testing::with_origin + "listen: ':7000'", image).listen.at(0).address.to_string() ==
        ":7000");
}

}  // namespace herdgate::config::testing
