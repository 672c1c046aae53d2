// Input: messages as they are on the wire. They are read as requests, as responses and as a chunked body.
#include <optional>

#include "fuzz/support.hpp"
#include "fuzz/targets.hpp"
#include "http/target.hpp"
#include "http1/parser.hpp"

namespace herdgate::fuzz {
namespace {

using http1::MessageType;

struct Dechunked {
  std::string body;
  std::size_t size = 0;  // On the wire.

  bool operator==(const Dechunked&) const = default;
};

void check_trailers(const http::Head* trailers) {
  if (trailers == nullptr) return;
  std::string text = "HTTP/1.1 200 OK\r\n";
  trailers->write_fields(text);
  require_clean_head(text);
}

std::optional<Dechunked> dechunk(std::string_view wire, std::size_t stride) {
  http1::ChunkDecoder decoder;
  Dechunked done;
  for (std::size_t arrived = stride;;) {
    const auto input = wire.substr(done.size, arrived - done.size);
    const auto step = decoder.decode(input);
    if (step.is_broken) return std::nullopt;
    require(step.framing <= input.size() && step.data <= input.size() - step.framing, "a step is in bounds");
    done.body += input.substr(step.framing, step.data);
    done.size += step.framing + step.data;
    if (step.is_end) {
      check_trailers(decoder.get_trailers());
      return done;
    }
    if (step.framing + step.data > 0) continue;
    if (arrived >= wire.size()) return std::nullopt;
    arrived += stride;
  }
}

// As a neighbour might: any LF ends a line, and a size ends at the first thing that is not a digit of it.
std::optional<Dechunked> dechunk_naively(std::string_view wire) {
  Dechunked done;
  auto rest = wire;
  for (;;) {
    const auto line = take_until(rest, '\n');
    const auto size = parse_number(line.substr(0, line.find_first_not_of("0123456789abcdefABCDEF")), 16);
    if (!size || *size > rest.size()) return std::nullopt;
    if (*size == 0) break;
    done.body += rest.substr(0, *size);
    rest.remove_prefix(*size);
    if (take_until(rest, '\n') != "\r") return std::nullopt;
  }
  while (!split_once(take_until(rest, '\n'), '\r').first.empty()) {
  }
  done.size = wire.size() - rest.size();
  return done;
}

// The size on the wire of the chunked body at the front, if there is a whole one.
std::optional<std::size_t> check_chunks(std::string_view wire) {
  const auto whole = dechunk(wire, wire.size());
  for (const std::size_t stride : {1 + wire.size() / 128, 2 + wire.size() / 7})
    require(dechunk(wire, stride) == whole, "a chunked body decodes alike however it is split");
  if (!whole) return std::nullopt;
  require(dechunk_naively(wire) == whole, "another reader finds the same body and the same end");
  return whole->size;
}

std::string written(const http::Head& head, MessageType expecting) {
  std::string text;
  if (expecting == MessageType::request) {
    head.write_request(text, head.method, http::Name::transfer_encoding);
  } else {
    head.write_response(text, http::Name::transfer_encoding);
  }
  return text;
}

void check_declared_framing(std::string_view text, const http1::Framing& framing) {
  bool has_length = false;
  bool is_coded = false;
  for (take_until(text, '\n'); !text.empty();) {
    const auto name = split_once(take_until(text, '\n'), ':').first;
    has_length = has_length || iequals(name, "content-length");
    is_coded = is_coded || iequals(name, "transfer-encoding");
  }
  require(has_length == framing.length.has_value(), "a Content-Length is never overlooked");
  require(!has_length || !is_coded, "a body is never delimited in two ways");
  require(framing.kind == http1::Framing::Kind::none ||
              is_coded == (framing.kind == http1::Framing::Kind::chunked),
          "a Transfer-Encoding is never overlooked");
}

void check_passing_on(http::Head& head, MessageType expecting) {
  if (expecting == MessageType::request && http::normalise_target(head)) return;
  head.remove_hop_by_hop();
  const auto text = written(head, expecting);
  require_clean_head(text);
  http::Head again;
  require(http1::parse_head(text + "\r\n", expecting, again).size == text.size() + 2,
          "a written head parses");
  require(written(again, expecting) == text, "a written head parses to the same head");
  if (expecting == MessageType::request) return;
  again.read_response(text);
  require(written(again, expecting) == text, "a stored head reads back the same");
}

// The size of the message at the front, if there is a whole one.
std::optional<std::size_t> check_message(std::string_view wire, MessageType expecting) {
  http::Head head;
  const auto parsed = http1::parse_head(wire, expecting, head);
  if (parsed.size == 0) return std::nullopt;
  const auto text = wire.substr(0, parsed.size);
  require(wire.find("\r\n\r\n") + 4 == parsed.size && !text.contains("\n\n"), "a head ends at an empty line");
  check_declared_framing(text, parsed.framing);

  http::Head other;
  for (std::size_t missing = 1; missing < text.size(); missing += 1 + missing / 2) {
    const auto early = http1::parse_head(text.substr(0, text.size() - missing), expecting, other);
    require(early.size == 0 && early.error.empty(), "a part of a good head is waited on");
  }
  require(http1::parse_head(text, expecting, other).size == parsed.size &&
              written(other, expecting) == written(head, expecting),
          "what follows a head does not change it");
  check_passing_on(head, expecting);

  const auto rest = wire.substr(parsed.size);
  std::optional<std::size_t> body = 0;
  if (parsed.framing.kind == http1::Framing::Kind::chunked) body = check_chunks(rest);
  if (parsed.framing.kind == http1::Framing::Kind::length) body = parsed.framing.length;
  if (!body || *body > rest.size() || !parsed.framing.keeps_alive) return std::nullopt;
  return parsed.size + *body;
}

}  // namespace

void framing(std::string_view input) {
  check_chunks(input);
  if (const auto repaired = http1::remove_space_before_colons(input)) {
    require(!http1::remove_space_before_colons(*repaired), "one pass removes all whitespace before colons");
    check_message(*repaired, MessageType::response);
  }
  for (const auto expecting : {MessageType::request, MessageType::response, MessageType::response_to_head}) {
    auto rest = input;
    while (const auto size = check_message(rest, expecting)) rest.remove_prefix(*size);
  }
}

}  // namespace herdgate::fuzz
