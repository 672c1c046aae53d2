#pragma once

#include <string>
#include <string_view>

#include "config/settings.hpp"
#include "http/head.hpp"
#include "observe/counters.hpp"

namespace herdgate::observe {

struct AccessRecord {
  const http::Head& request;
  std::string_view host;
  std::string_view client;
  std::string_view route;
  RequestResult result;
  unsigned status;  // Zero if the client disconnected before the response.
  std::uint64_t bytes;
  Duration time;
  Duration wait_time;
  Duration origin_time;
};

// One thread's access log. Lines are queued in batches, since queueing each would double a hit's cost.
class AccessLog {
 public:
  explicit AccessLog(config::LogFormat format) : is_json_{format == config::LogFormat::json} {}
  AccessLog(const AccessLog&) = delete;
  AccessLog& operator=(const AccessLog&) = delete;
  ~AccessLog() { flush(); }

  // Returns whether the line starts a batch, in which case the caller must schedule a `flush`.
  bool add(const AccessRecord& access);
  void flush();

 private:
  void write_time();
  void write_name(std::string_view name);
  void write_text(std::string_view name, std::string_view text);
  void write_number(std::string_view name, std::uint64_t number);
  void write_milliseconds(std::string_view name, Duration time);

  bool is_json_;
  std::string lines_;
  std::string target_;
  WallTime timestamp_time_;
  std::string timestamp_;  // The line prefix for `timestamp_time_`.
};

}  // namespace herdgate::observe
