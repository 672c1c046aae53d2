#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace herdgate::test {

using namespace std::chrono_literals;

// How long a test waits for anything before it fails.
inline constexpr std::chrono::seconds wait_timeout = 20s;

// Whether the condition came true within `wait_timeout`.
[[nodiscard]] bool wait_until(const std::function<bool()>& condition);

// Throws, with the last value read, unless that value becomes `expected`.
void await_value(const std::string& what, const std::function<long()>& read, long expected);

// Returns once a lifetime that began before the call is over.
void sleep_past_ttl(std::chrono::milliseconds lifetime);

}  // namespace herdgate::test
