// Waiting requests above 16 KiB share a memory limit. Smaller ones count as part of their connection's cost.
#pragma once

#include <algorithm>
#include <cstddef>

#include "config/settings.hpp"
#include "http/head.hpp"

namespace herdgate::net {

inline std::size_t get_request_size(const http::Head& request) {
  constexpr std::size_t field_overhead = 20;
  std::size_t size = request.target.size();
  for (const http::Field field : request) size += field.name.size() + field.value.size() + field_overhead;
  return size;
}

// The bytes that a request of this size counts against that limit.
constexpr std::size_t get_accounted_size(std::size_t size) {
  return size - std::min(size, 16 * config::kib);
}

inline std::size_t get_large_request_capacity(const config::Limits& limits) {
  return std::max(1024 * limits.max_head, 64 * limits.max_key_body);
}

}  // namespace herdgate::net
