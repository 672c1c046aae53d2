// HTTP/1.1 syntax, parsed by Beast. Framing is decided here, since Beast accepts some request smuggling.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "http/head.hpp"

namespace herdgate::http1 {

enum class MessageType { request, response, response_to_head };

// How a message's body is delimited, and what follows it.
struct Framing {
  enum class Kind : char { none, length, chunked, until_close };

  Kind kind = Kind::none;
  bool keeps_alive = false;
  std::optional<std::uint64_t> length;  // As declared, even where no body follows.
};

struct ParsedHead {
  std::size_t size = 0;    // Zero: more input is needed, or there is an error.
  std::string_view error;  // A literal.
  Framing framing;
};

// `head` gets every field but Content-Length, which is in the framing.
ParsedHead parse_head(std::string_view input, MessageType type, http::Head& head);

// Returns `input` without whitespace between the field names and colons of its first header section, or
// nullopt if it has none. A proxy must remove it from a response (RFC 9112 section 5.1).
std::optional<std::string> remove_space_before_colons(std::string_view input);

// Decodes a chunked body. Extensions are dropped. The caller bounds the size of the trailer section.
class ChunkDecoder {
 public:
  struct Step {
    std::size_t framing = 0;  // Bytes to discard from the front of the input,
    std::size_t data = 0;     // and bytes of the body that follow them. Pass neither in again.
    bool is_end = false;
    bool is_broken = false;
  };

  ChunkDecoder();
  ~ChunkDecoder();

  Step decode(std::string_view input);
  // The trailer fields decoded so far, unfiltered; null if there are none.
  const http::Head* get_trailers() const { return trailers_.get(); }

 private:
  class Parser;

  Step decode_trailers(std::string_view input, std::size_t offset);
  bool add_trailer(std::string_view line);

  std::unique_ptr<Parser> parser_;  // Null after the last chunk.
  std::unique_ptr<http::Head> trailers_;
};

}  // namespace herdgate::http1
