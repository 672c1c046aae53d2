#include "app/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <ostream>

#include "base/text.hpp"

namespace herdgate::app {
namespace {

// If `only` is not empty, adds only that flag and the file option.
void add_setting_flags(CLI::App& app, config::Sources& sources, const std::string& file_option,
                       std::string_view only = {}) {
  app.add_option_function<std::string>(
         file_option, [&sources](const std::string& file) { sources.file = file; },
         "A YAML file of settings [HERDGATE_CONFIG]")
      ->type_name("FILE");
  for (const auto& flag : config::get_flags()) {
    if (!only.empty() && flag.name != only) continue;
    app.add_option_function<std::string>(
           "--" + std::string{flag.name},
           [&sources, &flag](const std::string& value) { sources.flags[std::string{flag.name}] = value; },
           std::string{flag.help} + " [" + flag.get_variable_name() + "]")
        ->type_name(std::string{flag.value_name});
  }
}

CLI::App* add_purge_command(CLI::App& app, Command& command) {
  auto* purge = app.add_subcommand("purge", "Invalidate cached responses, through the admin API");
  purge->footer(
      "The token is HERDGATE_ADMIN_TOKEN, or the file's admin.token.\n\n"
      "Example: herdgate purge --tag account:7");
  auto* scope = purge->add_option_group("What", "A bare path means every host");
  scope->add_option("--url", command.purge.url, "Every variant of one URL or path")->type_name("URL");
  scope->add_option("--prefix", command.purge.prefix, "Every URL or path that starts with PREFIX")
      ->type_name("PREFIX");
  scope->add_option("--tag", command.purge.tags, "Every response with this tag; may be repeated")
      ->type_name("TAG")
      ->allow_extra_args(false);
  scope->add_flag("--all", command.purge.all, "Everything");
  scope->require_option(1);
  purge->add_flag("--soft", command.purge.soft, "Make the entries stale instead of deleting them");
  add_setting_flags(*purge, command.sources, "--config", "admin");
  return purge;
}

CLI::App* add_explain_command(CLI::App& app, Command& command) {
  auto* explain = app.add_subcommand("explain", "Show why a URL is or is not cached");
  explain->footer("Example: herdgate explain https://api.example.com/trending -H 'Accept: application/json'");
  explain->add_option("URL", command.explain.url, "A bare path means every cached host")->required();
  explain->add_option("-H,--header", command.explain.headers, "A header of the request; may be repeated")
      ->type_name("'Name: value'")
      ->allow_extra_args(false);
  explain->add_option("-X,--method", command.explain.method, "The default is GET")->type_name("METHOD");
  explain->add_option("--data", command.explain.body, "The body of a POST or QUERY")->type_name("BODY");
  add_setting_flags(*explain, command.sources, "--config", "admin");
  return explain;
}

// The parser quotes arguments that it did not expect, and a header or a URL can hold a secret.
std::string redact_secrets(std::string message, std::span<const char* const> arguments) {
  for (const std::string_view argument : arguments) {
    if (argument.find_first_of("@?", 2) != std::string_view::npos || argument.contains(": ")) {
      boost::replace_all(message, argument, "<hidden>");
    }
  }
  return message;
}

}  // namespace

Command parse_command_line(std::span<const char* const> arguments, std::ostream& out, std::ostream& err) {
  Command command;
  CLI::App app{"A caching reverse proxy that stops cache stampedes.", "herdgate"};
  app.set_version_flag("--version", "herdgate " HERDGATE_VERSION);
  app.footer(
      "Flags override [variables], which override the file.\nWith neither --config nor --origin, the file "
      "is " +
      command.sources.default_file + ".\n\nExample: herdgate --origin http://127.0.0.1:3000 --ttl 20s");
  add_setting_flags(app, command.sources, "--config");

  auto* check = app.add_subcommand("check", "Validate the settings and exit with 0 or 1");
  check->add_flag("--print", command.print, "Show the settings in effect, as YAML");
  check->add_flag("--connect", command.connect, "Also test the connections to the origins and Redis");
  add_setting_flags(*check, command.sources, "FILE,--config");
  const auto* purge = add_purge_command(app, command);
  const auto* explain = add_explain_command(app, command);
  auto* health = app.add_subcommand("health", "Exit with 0 if the running proxy is ready, or else with 1");
  add_setting_flags(*health, command.sources, "--config", "admin");
  app.require_subcommand(0, 1);

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    if (check->parsed()) command.action = Command::Action::check;
    if (purge->parsed()) command.action = Command::Action::purge;
    if (explain->parsed()) command.action = Command::Action::explain;
    if (health->parsed()) command.action = Command::Action::health;
  } catch (const CLI::Success& request) {
    app.exit(request, out, err);
    command.action = Command::Action::printed_help;
  } catch (const CLI::ParseError& error) {
    // The extra arguments that an unquoted header produces may be a credential.
    const auto cause =
        explain->parsed() && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr
            ? "explain takes one URL and its own options; quote each header, as in -H 'Name: value'"
            : redact_secrets(error.what(), arguments);
    err << "herdgate: " << escape_control_characters(cause) << " (see herdgate --help)\n";
    command.action = Command::Action::usage_error;
  }
  return command;
}

}  // namespace herdgate::app
