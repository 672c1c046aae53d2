#pragma once

#include <chrono>
#include <ctime>

namespace herdgate::test {

// The calling thread's CPU time in `action`, which other processes hardly affect.
double measure_cpu_seconds(const auto& action) {
  const auto read_clock = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
  };
  const auto start = read_clock();
  action();
  return std::chrono::duration<double>{read_clock() - start}.count();
}

}  // namespace herdgate::test
