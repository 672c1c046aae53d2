#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

namespace herdgate {

// See base/assert.hpp.
extern const bool are_assertions_enabled = true;

}  // namespace herdgate
