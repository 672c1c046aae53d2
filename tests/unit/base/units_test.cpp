#include "base/units.hpp"

#include <doctest/doctest.h>

#include <random>
#include <stdexcept>

namespace herdgate {

TEST_CASE("durations are parsed in every unit and spelling") {
  CHECK(parse_duration("0") == 0s);
  CHECK(parse_duration("250ms") == 250ms);
  CHECK(parse_duration("1.5s") == 1500ms);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("1H 30 min") == 90min);
  CHECK(parse_duration("7d") == 168h);
  CHECK(parse_duration("3650d") == max_duration);
}

TEST_CASE("a malformed or overflowing duration is rejected") {
  for (const std::string text : {"", "s", "-1s", "1x", "1m30", "1s1h", "1s1s", "1,5s", "1..5s", "1e3s",
                                 "infs", "0.1ms", "3651d", "99999999999999999999999h"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_duration(text), std::invalid_argument);
  }
  CHECK_THROWS_WITH(parse_duration("20"), "\"20\" needs a unit, as in 20s");
}

TEST_CASE("sizes are powers of 1024 in every spelling") {
  CHECK(parse_size("900B") == 900);
  CHECK(parse_size("512k") == 512 * 1024);
  CHECK(parse_size("8MB") == 8 << 20);
  CHECK(parse_size("256Mi") == 256 << 20);
  CHECK(parse_size("1 GiB") == 1 << 30);
  CHECK(parse_size("1.5gb") == 3 << 29);
  for (const std::string text : {"", "512", "-1k", "1PB", "65TiB", "18446744073709551617B"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_size(text), std::invalid_argument);
  }
}

TEST_CASE("formatted durations and sizes read back the same") {
  CHECK(format_duration(0s) == "0s");
  CHECK(format_duration(620s) == "10m20s");
  CHECK(format_size(256 << 20) == "256MiB");
  CHECK(format_size(1025) == "1025B");
  std::mt19937_64 random{1};
  for (int i = 0; i < 1000; ++i) {
    const Duration duration =
        std::chrono::milliseconds{(random() % to_milliseconds(max_duration)) >> (i % 40)};
    const std::size_t size = (random() % max_size) >> (i % 46);
    REQUIRE(parse_duration(format_duration(duration)) == duration);
    REQUIRE(parse_size(format_size(size)) == size);
  }
}

}  // namespace herdgate
