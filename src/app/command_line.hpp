#pragma once

#include <iosfwd>
#include <span>

#include "app/admin_commands.hpp"
#include "config/sources.hpp"

namespace herdgate::app {

struct Command {
  enum class Action {
    run,
    check,
    purge,
    explain,
    health,
    printed_help,  // Help or the version has been printed.
    usage_error,   // The error message has been printed.
  };

  Action action = Action::run;
  bool print = false;
  bool connect = false;
  PurgeOptions purge;
  ExplainOptions explain;
  config::Sources sources;  // The file and the flags.
};

// `arguments` begins with the program's name.
Command parse_command_line(std::span<const char* const> arguments, std::ostream& out, std::ostream& err);

}  // namespace herdgate::app
