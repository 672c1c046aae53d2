#include <cstdlib>
#include <exception>
#include <iostream>

#include "app/command_line.hpp"
#include "app/daemon.hpp"
#include "app/probe.hpp"
#include "base/assert.hpp"
#include "base/text.hpp"
#include "config/cgroup.hpp"
#include "config/load.hpp"
#include "config/warnings.hpp"

#ifdef NDEBUG
const bool herdgate::are_assertions_enabled = false;
#else
const bool herdgate::are_assertions_enabled = true;
#endif

namespace herdgate::app {
namespace {

void print_error(std::string_view message) {
  std::cerr << "herdgate: " << message << '\n';
}

int call_running_proxy(const Command& command) {
  config::Problems problems;
  const auto admin = config::load_admin(command.sources, problems, command.action != Command::Action::health);
  for (const auto& problem : problems) print_error(problem.to_string());
  if (!problems.empty()) return EXIT_FAILURE;
  if (command.action == Command::Action::purge) std::cout << request_purge(admin, command.purge);
  if (command.action == Command::Action::explain) std::cout << request_explanation(admin, command.explain);
  if (command.action == Command::Action::health) std::cout << request_health(admin);
  return EXIT_SUCCESS;
}

int run_command(Command command) {
  if (command.action == Command::Action::printed_help) return EXIT_SUCCESS;
  if (command.action == Command::Action::usage_error) return EXIT_FAILURE;

  command.sources.variables = config::read_process_variables();
  if (command.action != Command::Action::run && command.action != Command::Action::check) {
    return call_running_proxy(command);
  }
  command.sources.memory_limit = config::read_cgroup_memory_limit();
  const auto [settings, problems] = config::load(command.sources);
  for (const auto& problem : problems) print_error(problem.to_string());
  if (!settings) return EXIT_FAILURE;
  if (command.action == Command::Action::run) return run(*settings, command.sources);

  for (const auto& warning : config::find_variable_warnings(command.sources.variables)) print_error(warning);
  for (const auto& warning : config::find_route_warnings({settings->routes, settings->defaults})) {
    print_error(warning);
  }
  check_certificates(*settings);
  std::cout << (command.print ? config::print(*settings) : "The settings are valid.\n") << std::flush;
  if (!std::cout) throw std::runtime_error{"cannot write to standard output"};
  if (!command.connect) return EXIT_SUCCESS;

  const auto failures = probe_connections(*settings);
  for (const auto& failure : failures) print_error(escape_control_characters(failure));
  return failures.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace herdgate::app

int main(int argc, char** argv) {
  using namespace herdgate;
  try {
    return app::run_command(
        app::parse_command_line({argv, static_cast<std::size_t>(argc)}, std::cout, std::cerr));
  } catch (const std::exception& error) {
    app::print_error(escape_control_characters(error.what()));
    return EXIT_FAILURE;
  }
}
