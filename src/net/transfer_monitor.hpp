#pragma once

#include <cstdint>
#include <utility>

#include "base/time.hpp"

namespace herdgate::net {

// Tracks how far one stream's client is behind the minimum transfer rate of one byte per millisecond.
class TransferMonitor {
 public:
  TransferMonitor() = default;
  TransferMonitor(std::uint64_t total_bytes, TimePoint now)
      : total_bytes_{total_bytes}, last_progress_at_{now} {}

  // `total_bytes` counts both directions. `acknowledged_bytes` left the socket's buffer without a write.
  // In a tunnel only traffic counts as progress, since neither side owes the other any bytes.
  void update(std::uint64_t total_bytes, std::uint64_t acknowledged_bytes, bool waits_for_client,
              bool is_tunnel, TimePoint now) {
    constexpr Duration time_per_byte = 1ms;
    const auto bytes = static_cast<Duration::rep>(total_bytes - std::exchange(total_bytes_, total_bytes) +
                                                  acknowledged_bytes);
    const bool was_waiting = std::exchange(waits_for_client_, waits_for_client);
    if (bytes == 0 && (was_waiting || is_tunnel)) return;
    const auto deficit = was_waiting ? now - last_progress_at_ + lag_ : Duration{};
    lag_ = bytes < deficit / time_per_byte ? deficit - bytes * time_per_byte : Duration{};
    last_progress_at_ = now;
  }

  std::uint64_t total_bytes() const { return total_bytes_; }
  // Whether the stream waits for the client to send more of the request, or to read more of the response.
  bool waits_for_client() const { return waits_for_client_; }
  TimePoint last_progress_at() const { return last_progress_at_; }
  // From when the client counts as slow, if it transfers nothing more.
  TimePoint get_slow_since() const {
    constexpr Duration max_lag = 4s;
    return waits_for_client_ ? last_progress_at_ - lag_ + max_lag : never;
  }

 private:
  std::uint64_t total_bytes_ = 0;
  TimePoint last_progress_at_;
  Duration lag_{};  // At `last_progress_at_`.
  bool waits_for_client_ = false;
};

}  // namespace herdgate::net
