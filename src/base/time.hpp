#pragma once

#include <chrono>

namespace herdgate {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = Clock::duration;
// Only for reading and writing HTTP dates. Ages and deadlines never depend on it.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

inline constexpr TimePoint never = TimePoint::max();

inline WallTime get_wall_time() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

inline std::int64_t to_seconds(Duration duration) {
  return std::chrono::floor<std::chrono::seconds>(duration).count();
}

inline std::int64_t to_milliseconds(Duration duration) {
  return std::chrono::floor<std::chrono::milliseconds>(duration).count();
}

}  // namespace herdgate
