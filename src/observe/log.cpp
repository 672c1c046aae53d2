#include "observe/log.hpp"

#include <poll.h>
#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <future>
#include <mutex>
#include <set>
#include <thread>

#include "base/text.hpp"

namespace herdgate::observe {
namespace {

constexpr std::size_t max_queued_lines = 8192;
constexpr std::size_t max_queued_batches = 256;

std::atomic<Log*> open_log = nullptr;
std::atomic<std::uint64_t> unwritten_lines = 0;

spdlog::level::level_enum to_spdlog(Level level) {
  switch (level) {
    case Level::debug: return spdlog::level::debug;
    case Level::info: return spdlog::level::info;
    case Level::warn: return spdlog::level::warn;
    case Level::error: return spdlog::level::err;
    default: return spdlog::level::off;
  }
}

// Avoids stdio, where a blocked writer would hold the lock that the flush at exit needs.
class DescriptorSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit DescriptorSink(int descriptor) : descriptor_{descriptor} {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    text_.clear();
    formatter_->format(message, text_);
    for (std::string_view remaining{text_.data(), text_.size()}; !remaining.empty();) {
      // Writes of up to PIPE_BUF bytes are atomic, so two logs on one pipe do not interleave lines.
      const auto line_end = remaining.rfind('\n', PIPE_BUF - 1);
      const auto written = ::write(descriptor_, remaining.data(),
                                   line_end == std::string_view::npos ? remaining.size() : line_end + 1);
      if (written >= 0) {
        remaining.remove_prefix(static_cast<std::size_t>(written));
      } else if (errno == EAGAIN) {  // An inherited pipe may be non-blocking.
        pollfd writable{descriptor_, POLLOUT, 0};
        ::poll(&writable, 1, -1);
      } else if (errno != EINTR) {
        unwritten_lines += std::ranges::count(remaining, '\n');
        return;
      }
    }
  }
  void flush_() override {}

  int descriptor_;
  spdlog::memory_buf_t text_;
};

}  // namespace

// An output stream with its own thread and queue, so that a blocked stream delays no other.
struct Log::Channel {
  Channel(int descriptor, std::size_t capacity)
      : writer{std::make_shared<spdlog::details::thread_pool>(capacity, 1)},
        logger{std::make_shared<spdlog::async_logger>("herdgate",
                                                      std::make_shared<DescriptorSink>(descriptor), writer,
                                                      spdlog::async_overflow_policy::overrun_oldest)} {}

  // The future becomes ready when the queue is drained, which never happens on a blocked stream.
  std::future<void> close() {
    std::packaged_task task{[last = std::move(writer)]() mutable { last.reset(); }};
    auto closed = task.get_future();
    std::thread{std::move(task)}.detach();
    return closed;
  }

  std::shared_ptr<spdlog::details::thread_pool> writer;
  std::shared_ptr<spdlog::logger> logger;
};

Log::Log(const config::LogSettings& settings)
    : is_json_{settings.format == config::LogFormat::json},
      events_{std::make_unique<Channel>(STDERR_FILENO, max_queued_lines)},
      access_{std::make_unique<Channel>(STDOUT_FILENO, 2 * max_queued_batches)} {
  events_->logger->set_pattern(is_json_ ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":"%v"})"
                                        : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                               spdlog::pattern_time_type::utc);
  access_->logger->set_pattern("%v");
  open_log = this;
  set_log_level(settings.level);
}

Log::~Log() {
  open_log = nullptr;
  const auto deadline = Clock::now() + 1s;
  for (const auto& closed : {events_->close(), access_->close()}) closed.wait_until(deadline);
}

void set_log_level(Level level) {
  if (Log* log = open_log) log->events_->logger->set_level(to_spdlog(level));
}

void write_log(Level level, std::string_view message) {
  Log* log = open_log;
  if (log == nullptr) return;
  std::string line;
  append_escaped(line, message, log->is_json_);
  log->events_->logger->log(to_spdlog(level), line);
}

void write_access_lines(std::string_view lines) {
  Log* log = open_log;
  if (log == nullptr) return;
  if (log->access_->writer->queue_size() >= max_queued_batches) {
    unwritten_lines += std::ranges::count(lines, '\n');
    return;
  }
  log->access_->logger->log(spdlog::level::info, lines.substr(0, lines.size() - 1));
}

std::uint64_t get_dropped_line_count() {
  const Log* log = open_log;
  return log == nullptr ? 0 : log->events_->writer->overrun_counter() + unwritten_lines;
}

void append_escaped(std::string& out, std::string_view text, bool is_json) {
  const auto is_plain = [is_json](char c) {
    return c >= ' ' && c < '\x7f' && (!is_json || (c != '"' && c != '\\'));
  };
  while (!text.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out.append(text.substr(0, plain));
    if (plain == text.size()) return;
    const char c = text[plain];
    if (c == '"' || c == '\\') {
      (out += '\\') += c;
    } else {
      // Byte by byte, since the text need not be UTF-8 and a JSON line must be.
      fmt::format_to(std::back_inserter(out), "{}x{:02x}", is_json ? "\\\\" : "\\",
                     static_cast<unsigned char>(c));
    }
    text.remove_prefix(plain + 1);
  }
}

bool RateLimitedLog::is_due() {
  const auto now = Clock::now();
  auto until = suppressed_until_.load();
  if (now >= until && suppressed_until_.compare_exchange_strong(until, now + interval_)) return true;
  ++suppressed_count_;
  return false;
}

void RateLimitedLog::write(Level level, std::string_view message) {
  const auto suppressed_count = suppressed_count_.exchange(0);
  if (suppressed_count == 0) return write_log(level, message);
  log(level, "{} (and {} more like it since the last such line)", message, suppressed_count);
}

bool is_first_occurrence(std::string_view topic) {
  constexpr std::size_t max_topics = 256;
  static std::mutex mutex;
  static std::set<std::string, std::less<>> seen_topics;
  const std::scoped_lock lock{mutex};
  return seen_topics.size() < max_topics && !seen_topics.contains(topic) && seen_topics.emplace(topic).second;
}

}  // namespace herdgate::observe
