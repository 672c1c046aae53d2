#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace herdgate {

[[noreturn]] inline void abort_on_assertion(const char* condition,
                                            std::source_location location = std::source_location::current()) {
  static_cast<void>(std::fprintf(stderr, "%s:%u: assertion failed: %s\n", location.file_name(),
                                 location.line(), condition));
  std::abort();
}

// Each program defines it. The simulation links the release libraries, so it cannot choose at compile time.
extern const bool are_assertions_enabled;

}  // namespace herdgate

// Checks an invariant or a state transition. Link-time optimisation removes it from the release binary.
#define HERDGATE_ASSERT(condition) \
  (!::herdgate::are_assertions_enabled || (condition) ? void() : ::herdgate::abort_on_assertion(#condition))
