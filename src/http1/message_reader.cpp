#include "http1/message_reader.hpp"

#include <algorithm>

namespace herdgate::http1 {
namespace {

using BodyState = http::BodyChunk::State;

constexpr auto small_read_size = net::InputBuffer::small_read_size;

}  // namespace

void MessageReader::discard() {
  input_.clear();
  searched_ = 0;
}

// Also repairs input that RFC 9112 tolerates and Beast rejects.
bool MessageReader::may_contain_headers(MessageType type) {
  constexpr std::string_view without_reason = "HTTP/1.1 200";
  if (type == MessageType::request) {
    if (!input().empty() && input().front() <= '\r') {
      input_.consume(std::min(input().find_first_not_of("\r\n"), input().size()));
      if (input().empty()) searched_ = 0;
    }
  } else if (input().size() > without_reason.size() && input()[without_reason.size()] == '\r') {
    input_.replace(std::string{input()}.insert(without_reason.size(), " "));
  }
  if (searched_ == 0) return !input().empty();
  // Parsing restarts each time, so a slowly arriving header section is parsed again only once it has an end.
  const auto new_bytes = input().substr(searched_ - std::min<std::size_t>(searched_, 2));
  return new_bytes.contains("\n\r\n") || new_bytes.contains("\n\n");
}

HeadResult MessageReader::read_head(MessageType type, http::Head& head, std::size_t limit) {
  using Status = HeadResult::Status;
  ParsedHead parsed;
  for (;;) {
    if (may_contain_headers(type)) parsed = parse_head(input().substr(0, limit), type, head);
    if (parsed.size > 0) break;
    if (!parsed.error.empty()) {
      auto repaired = type == MessageType::request ? std::nullopt : remove_space_before_colons(input());
      if (!repaired) return {Status::malformed, parsed.error};
      input_.replace(std::move(*repaired));
      searched_ = 0;
      continue;
    }
    if (input().size() >= limit) return {Status::too_large};
    searched_ = input().size();
    const auto status =
        input_.fill(type == MessageType::request ? small_read_size : net::InputBuffer::get_bulk_read_size());
    if (status != net::IoResult::Status::ok) {
      return {status == net::IoResult::Status::blocked ? Status::waiting : Status::closed};
    }
  }
  input_.consume(parsed.size);
  searched_ = 0;
  limit_ = limit;
  framing_ = parsed.framing;
  remaining_ = framing_.length.value_or(0);
  ready_ = framing_bytes_ = 0;
  body_state_ = framing_.kind == Framing::Kind::none ? BodyState::complete : BodyState::incomplete;
  is_starved_ = false;
  chunks_ = framing_.kind == Framing::Kind::chunked ? std::make_unique<ChunkDecoder>() : nullptr;
  return {Status::ready};
}

void MessageReader::find_body_bytes() {
  if (framing_.kind == Framing::Kind::until_close) {
    ready_ = input().size();
  } else if (framing_.kind == Framing::Kind::length) {
    ready_ = std::min<std::uint64_t>(remaining_, input().size());
    remaining_ -= ready_;
    if (remaining_ == 0) body_state_ = BodyState::complete;
  } else {
    const auto step = chunks_->decode(input());
    input_.consume(step.framing);
    ready_ = step.data;
    if (step.is_end) body_state_ = BodyState::complete;
    // Trailers are decoded a line at a time, so the lines already dropped from the input count too.
    framing_bytes_ = step.data > 0 ? 0 : framing_bytes_ + step.framing;
    if (step.is_broken || (ready_ == 0 && framing_bytes_ + (step.is_end ? 0 : input().size()) > limit_))
      body_state_ = BodyState::failed;
  }
}

http::BodyChunk MessageReader::peek() {
  while (ready_ == 0 && body_state_ == BodyState::incomplete) {
    if (!input().empty()) find_body_bytes();
    if (ready_ > 0 || body_state_ != BodyState::incomplete) break;
    const auto status = input_.fill(net::InputBuffer::get_bulk_read_size());
    if (status == net::IoResult::Status::blocked) break;
    if (status == net::IoResult::Status::ok) continue;
    // A tunnelled protocol delimits its own messages, and many such peers send no close_notify.
    const bool has_ended =
        status == net::IoResult::Status::closed || (is_tunnel_ && input_.stream().is_secure());
    body_state_ =
        has_ended && framing_.kind == Framing::Kind::until_close ? BodyState::complete : BodyState::failed;
  }
  is_starved_ = ready_ == 0 && body_state_ == BodyState::incomplete;
  return {input().substr(0, ready_), body_state_};
}

void MessageReader::consume(std::size_t size) {
  ready_ -= size;
  input_.consume(size);
}

void MessageReader::start_tunnel() {
  framing_ = {Framing::Kind::until_close};
  is_tunnel_ = true;
  ready_ = 0;
  body_state_ = BodyState::incomplete;
}

net::IoResult::Status MessageReader::read_ahead() {
  auto status = net::IoResult::Status::ok;
  while (status == net::IoResult::Status::ok && input().size() < small_read_size)
    status = input_.fill(small_read_size - input().size());
  return status;
}

}  // namespace herdgate::http1
