#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace herdgate::redis {

struct Script {
  std::string_view text;
  std::string_view sha1;
};

// How long a client follows a Cluster's MOVED, ASK and TRYAGAIN errors for one command.
enum class RetryPolicy {
  brief,       // A few times. The call then fails as `unreachable`.
  persistent,  // For seconds. The call then fails with the server's error.
};

struct Command {
  // With a script, `arguments` are the key count, the keys and the script's arguments. All keys share a slot.
  const Script* script = nullptr;
  std::vector<std::string> arguments;
  RetryPolicy retry_policy = RetryPolicy::brief;
};

struct Reply {
  std::string text;
  std::int64_t integer = 0;
  std::vector<Reply> items;
};

struct Error {
  enum class Kind {
    rejected,     // Redis replied with an error, to the command or to the handshake.
    unreachable,  // No valid reply arrived. The command may still have run.
  };

  Kind kind = Kind::unreachable;
  std::string message;
  std::optional<Command> command;  // The rejected command, so that it can be sent to another node.
};

using Result = std::expected<Reply, Error>;

inline std::unexpected<Error> make_unreachable_error(std::string message) {
  return std::unexpected{Error{Error::Kind::unreachable, std::move(message)}};
}

// Runs from the event loop, never from inside `call`. It must not destroy the connection.
using Callback = std::move_only_function<void(Result)>;

}  // namespace herdgate::redis
