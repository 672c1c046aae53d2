// Non-blocking logging: another thread writes queued lines, and a full queue drops the oldest.
#pragma once

#include <spdlog/fmt/fmt.h>

#include <atomic>
#include <memory>
#include <string_view>

#include "base/time.hpp"
#include "config/settings.hpp"

namespace herdgate::observe {

using Level = config::LogLevel;

// Keeps the log open. The destructor waits up to one second for queued lines.
class Log {
 public:
  explicit Log(const config::LogSettings& settings);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

 private:
  friend void set_log_level(Level level);
  friend void write_log(Level level, std::string_view message);
  friend void write_access_lines(std::string_view lines);
  friend std::uint64_t get_dropped_line_count();

  struct Channel;

  bool is_json_;
  std::unique_ptr<Channel> events_;  // Standard error.
  std::unique_ptr<Channel> access_;  // Standard output.
};

// Escapes control characters, so that untrusted text cannot forge a line.
void write_log(Level level, std::string_view message);

void set_log_level(Level level);
// `lines` must end with a newline.
void write_access_lines(std::string_view lines);
std::uint64_t get_dropped_line_count();
// Bytes outside printable ASCII become \xNN.
void append_escaped(std::string& out, std::string_view text, bool is_json);

template <class... Args>
void log(Level level, fmt::format_string<Args...> format, Args&&... args) {
  write_log(level, fmt::format(format, std::forward<Args>(args)...));
}

// Writes at most one line per `interval`, with the count of suppressed lines.
class RateLimitedLog {
 public:
  explicit RateLimitedLog(Duration interval = 5s) : interval_{interval} {}

  template <class... Args>
  void operator()(Level level, fmt::format_string<Args...> format, Args&&... args) {
    if (is_due()) write(level, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  bool is_due();
  void write(Level level, std::string_view message);

  Duration interval_;
  std::atomic<TimePoint> suppressed_until_{};
  std::atomic<std::uint64_t> suppressed_count_ = 0;
};

// Whether `topic` is new to this process. Always false after 256 topics.
bool is_first_occurrence(std::string_view topic);

}  // namespace herdgate::observe
