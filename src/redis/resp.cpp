#include "redis/resp.hpp"

#include <hiredis.h>

#include "base/text.hpp"

namespace herdgate::redis {
namespace {

Reply copy_reply(const redisReply& from) {
  Reply reply{.integer = from.integer};
  if (from.str != nullptr) reply.text.assign(from.str, from.len);
  reply.items.reserve(from.elements);
  for (const redisReply* item : std::span{from.element, from.elements})
    reply.items.push_back(copy_reply(*item));
  return reply;
}

}  // namespace

void write_command(std::string& out, std::span<const std::string_view> arguments) {
  append_all(out, "*", NumberText{arguments.size()}, "\r\n");
  for (const auto argument : arguments) {
    append_all(out, "$", NumberText{argument.size()}, "\r\n", argument, "\r\n");
  }
}

ReplyParser::ReplyParser() : reader_{redisReaderCreate(), redisReaderFree} {}

void ReplyParser::feed(std::string_view bytes) {
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

std::optional<Result> ReplyParser::parse_next() {
  void* parsed = nullptr;
  if (redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) {
    return make_unreachable_error("the server's reply is not valid RESP");
  }
  if (parsed == nullptr) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> owned{parsed, freeReplyObject};
  const auto& source = *static_cast<redisReply*>(parsed);
  Reply reply = copy_reply(source);
  if (source.type != REDIS_REPLY_ERROR) return reply;
  return std::unexpected{Error{Error::Kind::rejected, std::move(reply.text)}};
}

}  // namespace herdgate::redis
