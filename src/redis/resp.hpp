// RESP, Redis's wire format. Replies are parsed by hiredis.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "redis/command.hpp"

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis's name.

namespace herdgate::redis {

void write_command(std::string& out, std::span<const std::string_view> arguments);

class ReplyParser {
 public:
  ReplyParser();

  void feed(std::string_view bytes);
  // Returns nullopt until a reply is complete, and an `unreachable` error if the input is not RESP.
  std::optional<Result> parse_next();

 private:
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace herdgate::redis
