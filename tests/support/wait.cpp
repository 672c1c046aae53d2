#include "support/wait.hpp"

#include <stdexcept>
#include <thread>

namespace herdgate::test {

bool wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + wait_timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

void await_value(const std::string& what, const std::function<long()>& read, long expected) {
  if (wait_until([&] { return read() == expected; })) return;
  throw std::runtime_error(what + " is " + std::to_string(read()) + ", not " + std::to_string(expected));
}

void sleep_past_ttl(std::chrono::milliseconds lifetime) {
  std::this_thread::sleep_for(lifetime + 100ms);
}

}  // namespace herdgate::test
