#include "observe/access_log.hpp"

#include <spdlog/fmt/chrono.h>

#include "base/text.hpp"
#include "http/target.hpp"
#include "observe/log.hpp"

namespace herdgate::observe {
namespace {

constexpr std::size_t batch_size = std::size_t{32} * 1024;
constexpr std::size_t max_text_size = 1024;

// From W3C Trace Context, or else B3.
std::string_view get_trace_id(const http::Head& request) {
  const auto parent = request.get("traceparent");
  return parent.empty() ? request.get("x-b3-traceid") : split_once(split_once(parent, '-').second, '-').first;
}

}  // namespace

bool AccessLog::add(const AccessRecord& access) {
  const bool is_first = lines_.empty();
  target_.clear();
  // A rejected target may contain userinfo or a fragment.
  if (access.request.target.starts_with('/')) {
    http::append_masked_target(target_, split_once(access.request.target, '#').first);
  }
  write_time();
  write_text("client", access.client);
  write_text("method", access.request.method);
  write_text("host", access.host);
  write_text("target", target_);
  write_number("status", access.status);
  write_number("bytes", access.bytes);
  write_text("result", result_names.at(std::to_underlying(access.result)));
  write_text("route", access.route);
  write_milliseconds("time_ms", access.time);
  write_milliseconds("wait_ms", access.wait_time);
  write_milliseconds("origin_ms", access.origin_time);
  if (access.request.has(http::Name::other)) {
    write_text("request_id", access.request.get("x-request-id"));
    write_text("trace_id", get_trace_id(access.request));
  }
  lines_ += is_json_ ? "}\n" : "\n";
  if (lines_.size() >= batch_size) flush();
  return is_first;
}

void AccessLog::flush() {
  if (!lines_.empty()) write_access_lines(lines_);
  lines_.clear();
}

void AccessLog::write_time() {
  if (const auto now = get_wall_time(); std::exchange(timestamp_time_, now) != now) {
    const auto time = fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                                  now.time_since_epoch().count() % 1000);
    timestamp_ = is_json_ ? R"({"time":")" + time + '"' : time;
  }
  lines_ += timestamp_;
}

void AccessLog::write_name(std::string_view name) {
  if (is_json_) {
    lines_.append(",\"").append(name).append("\":");
  } else {
    (lines_ += ' ').append(name) += '=';
  }
}

void AccessLog::write_text(std::string_view name, std::string_view text) {
  if (text.empty()) return;
  write_name(name);
  text = text.substr(0, max_text_size);
  // The text format also quotes a value that could be parsed as several fields.
  const bool is_quoted = is_json_ || std::ranges::any_of(text, [](char c) { return c == ' ' || c == '"'; });
  if (is_quoted) lines_ += '"';
  append_escaped(lines_, text, is_quoted);
  if (is_quoted) lines_ += '"';
}

void AccessLog::write_number(std::string_view name, std::uint64_t number) {
  write_name(name);
  append_number(lines_, number);
}

void AccessLog::write_milliseconds(std::string_view name, Duration time) {
  const auto microseconds = time / 1us;
  write_number(name, microseconds / 1000);
  if (microseconds == 0) return;
  append_number(lines_, 1000 + microseconds % 1000);
  lines_[lines_.size() - 4] = '.';
}

}  // namespace herdgate::observe
