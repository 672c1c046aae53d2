#include "http1/parser.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <limits>

#include "base/text.hpp"

namespace herdgate::http1 {

namespace beast = boost::beast;
using BeastError = beast::http::error;
using Error = beast::error_code;
using Text = beast::string_view;

// Beast's parser with empty callbacks and no limits. Callers bound their input.
template <bool is_request>
class NoOpParser : public beast::http::basic_parser<is_request> {
 public:
  NoOpParser() {
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  std::size_t feed(std::string_view input, Error& error) {
    return this->put(boost::asio::const_buffer{input.data(), input.size()}, error);
  }

 private:
  void on_request_impl(beast::http::verb, Text, Text, int, Error&) override {}
  void on_response_impl(int, Text, int, Error&) override {}
  void on_field_impl(beast::http::field, Text, Text, Error&) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(beast::http::field, Text, Text, Error&) override {}
#endif
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  std::size_t on_body_impl(Text, Error&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, Text, Error&) override { return 0; }
  void on_finish_impl(Error&) override {}
};

namespace {

template <bool is_request>
class HeadParser final : public NoOpParser<is_request> {
 public:
  explicit HeadParser(http::Head& head) : head_{head} {}

 private:
  void on_request_impl(beast::http::verb, Text method, Text target, int version, Error&) override {
    head_.method.append(method.data(), method.size());
    head_.target.append(target.data(), target.size());
    head_.is_http_1_0 = version == 10;
  }

  void on_response_impl(int status, Text reason, int version, Error&) override {
    head_.status = status;
    head_.reason.append(reason.data(), reason.size());
    head_.is_http_1_0 = version == 10;
  }

  void on_field_impl(beast::http::field id, Text name, Text value, Error&) override {
    if (id != beast::http::field::content_length)
      head_.add({name.data(), name.size()}, {value.data(), value.size()});
  }

  http::Head& head_;
};

std::string_view describe_parse_error(const Error& error) {
  if (error == BeastError::bad_method || error == BeastError::bad_target)
    return "the request line is malformed";
  if (error == BeastError::bad_version) return "the HTTP version is not 1.0 or 1.1";
  if (error == BeastError::bad_status || error == BeastError::bad_reason)
    return "the status line is malformed";
  if (error == BeastError::bad_line_ending) return "a line does not end in CRLF";
  if (error == BeastError::bad_content_length || error == BeastError::multiple_content_length ||
      error == BeastError::bad_transfer_encoding) {
    return "Content-Length or Transfer-Encoding is malformed, or they conflict";
  }
  return "a header is malformed";
}

template <bool is_request>
ParsedHead parse_syntax(std::string_view input, http::Head& head) {
  HeadParser<is_request> parser{head};
  Error error;
  const auto size = parser.feed(input, error);
  if (error == BeastError::need_more) return {};
  if (error) return {0, describe_parse_error(error)};
  ParsedHead parsed{size};
  if (const auto length = parser.content_length()) parsed.framing.length = *length;
  return parsed;
}

}  // namespace

ParsedHead parse_head(std::string_view input, MessageType type, http::Head& head) {
  using http::Name;
  head.clear();
  const bool is_request = type == MessageType::request;
  ParsedHead parsed = is_request ? parse_syntax<true>(input, head) : parse_syntax<false>(input, head);
  if (parsed.size == 0) return parsed;
  if (!is_request && head.status < 100) return {0, "the status line is malformed"};

  Framing& framing = parsed.framing;
  const bool is_coded = head.has(Name::transfer_encoding);
  if (is_coded && (head.is_http_1_0 || framing.length ||
                   !iequals(head.get_single(Name::transfer_encoding).value_or(""), "chunked"))) {
    return {0, "Transfer-Encoding must be chunked alone, in HTTP/1.1, without Content-Length"};
  }
  if (type == MessageType::response_to_head ||
      (!is_request && (head.status < 200 || head.status == 204 || head.status == 304))) {
    framing.kind = Framing::Kind::none;
  } else if (is_coded) {
    framing.kind = Framing::Kind::chunked;
  } else if (framing.length) {
    framing.kind = *framing.length > 0 ? Framing::Kind::length : Framing::Kind::none;
  } else if (!is_request) {
    framing.kind = Framing::Kind::until_close;
  }
  framing.keeps_alive = framing.kind != Framing::Kind::until_close &&
                        !head.has_member(Name::connection, "close") &&
                        (!head.is_http_1_0 || head.has_member(Name::connection, "keep-alive"));
  return parsed;
}

std::optional<std::string> remove_space_before_colons(std::string_view input) {
  std::string repaired;
  std::size_t copied_size = 0;
  auto rest = split_once(input, '\n').second;
  while (!rest.empty() && !rest.starts_with('\r') && !rest.starts_with('\n')) {
    const auto line_offset = input.size() - rest.size();
    const auto line = take_until(rest, '\n');
    const auto name_size = line.find_first_of(" \t:");
    const auto colon_index = line.find_first_not_of(" \t", name_size);
    // A line that begins with whitespace continues the previous field's value.
    if (name_size == 0 || colon_index == name_size || colon_index == std::string_view::npos ||
        line[colon_index] != ':') {
      continue;
    }
    repaired += input.substr(copied_size, line_offset + name_size - copied_size);
    copied_size = line_offset + colon_index;
  }
  if (copied_size == 0) return std::nullopt;
  repaired += input.substr(copied_size);
  return repaired;
}

class ChunkDecoder::Parser final : public NoOpParser<false> {
 public:
  std::size_t data = 0;
  const char* last_chunk_end = nullptr;  // The CRLF of the last chunk's line, in the input.

 private:
  void on_chunk_header_impl(std::uint64_t size, Text extensions, Error& error) override {
    // A downstream proxy may have parsed a bare LF as the end of the line.
    if (extensions.contains('\n')) {
      error = BeastError::bad_chunk_extension;
    } else if (size == 0) {
      // Stops Beast before the trailer section, where it would act on framing fields.
      last_chunk_end = extensions.data() + extensions.size();
      error = BeastError::end_of_chunk;
    }
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text body, Error&) override { return data = body.size(); }
};

ChunkDecoder::ChunkDecoder() : parser_{std::make_unique<Parser>()} {
  Error error;
  parser_->feed("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", error);
}

ChunkDecoder::~ChunkDecoder() = default;

ChunkDecoder::Step ChunkDecoder::decode(std::string_view input) {
  if (!parser_) return decode_trailers(input, 0);
  parser_->data = 0;
  std::size_t used = 0;
  Error error;
  while (!error && parser_->data == 0 && used < input.size()) {
    used += parser_->feed(input.substr(used), error);
  }
  if (const char* line_end = parser_->last_chunk_end) {
    parser_.reset();
    return decode_trailers(input, line_end + 2 - input.data());
  }
  return {used - parser_->data, parser_->data, false, error && error != BeastError::need_more};
}

// Decodes the complete lines from `offset` on.
ChunkDecoder::Step ChunkDecoder::decode_trailers(std::string_view input, std::size_t offset) {
  for (;;) {
    const auto line_end = input.find("\r\n", offset);
    if (line_end == std::string_view::npos) return {.framing = offset};
    if (line_end == offset) return {.framing = offset + 2, .is_end = true};
    if (!add_trailer(input.substr(offset, line_end - offset))) return {.is_broken = true};
    offset = line_end + 2;
  }
}

// Returns false if `line` is malformed.
bool ChunkDecoder::add_trailer(std::string_view line) {
  const auto is_control = [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7f; };
  const auto [padded_name, value] = split_once(line, ':');
  const auto name = padded_name.substr(0, padded_name.find_last_not_of(" \t") + 1);
  if (!line.contains(':') || !http::is_token(name) || std::ranges::any_of(value, is_control)) {
    return false;
  }
  if (!trailers_) trailers_ = std::make_unique<http::Head>();
  trailers_->add(name, trim(value));
  return true;
}

}  // namespace herdgate::http1
