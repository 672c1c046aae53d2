#include "http1/response_writer.hpp"

#include "base/assert.hpp"

namespace herdgate::http1 {

void ResponseWriter::prepare(const http::Head& request, bool may_keep_alive) {
  is_head_request_ = request.method == "HEAD"sv;
  is_http_1_0_ = request.is_http_1_0;
  keeps_alive_ = may_keep_alive;
}

void ResponseWriter::reset() {
  writer_.clear();
  status_ = 0;
  is_event_stream_ = keeps_alive_ = false;
  is_delimited_ = true;
}

void ResponseWriter::write_informational(const http::Head& head) {
  HERDGATE_ASSERT(!is_started());
  // 1xx responses are only hints, and must not accumulate for a client that does not read.
  constexpr std::size_t max_pending_bytes = std::size_t{64} * 1024;
  if (is_http_1_0_ || writer_.buffer().size() >= max_pending_bytes) return;
  head.write_response(writer_.buffer());
  writer_.buffer() += "\r\n"sv;
}

void ResponseWriter::start(const http::ResponseHead& head, std::optional<std::uint64_t> length,
                           http::BodySource& body) {
  HERDGATE_ASSERT(!is_started());
  status_ = head.status;
  is_event_stream_ = head.is_event_stream;
  const bool is_tunnel = status_ == 101;
  const bool is_bodiless = status_ == 204 || status_ == 304;
  const bool has_body = !is_bodiless && !is_head_request_;
  const bool is_chunked = has_body && !length && !is_http_1_0_ && !is_tunnel;
  is_delimited_ = !has_body || is_chunked || (length && !is_tunnel);
  keeps_alive_ = keeps_alive_ && is_delimited_;

  std::string& out = writer_.buffer();
  if (head.stored_block.empty()) {
    http::write_status_line(out, head.status, head.reason);
  } else {
    out += head.stored_block;
  }
  if (head.fields != nullptr) head.fields->write_fields(out, head.omitted_fields);
  for (const auto& [name, value] : head.extra_fields) append_all(out, name, ": "sv, value, "\r\n"sv);
  if (keeps_alive_ == is_http_1_0_ && !is_tunnel) {
    out += keeps_alive_ ? "Connection: keep-alive\r\n"sv : "Connection: close\r\n"sv;
  }
  const bool declares_length = !is_bodiless && !is_tunnel;
  writer_.start(has_body ? &body : nullptr, is_chunked, declares_length ? length : std::nullopt);
}

}  // namespace herdgate::http1
