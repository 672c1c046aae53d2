#include "unit/coalesce/cpu_time.hpp"
#include "unit/config/loading.hpp"

namespace herdgate::config::testing {

TEST_CASE("the cost of loading a route does not grow with the number of routes") {
  for (const std::string prefix : {"host: tenant", "path: /tenant"}) {
    CAPTURE(prefix);
    const auto measure_cost_per_route = [&](int route_count) {
      std::string yaml = with_origin + "routes:\n";
      for (int index = 0; index < route_count; ++index) yaml += "- " + prefix + std::to_string(index) + "\n";
      return test::measure_cpu_seconds([&] { CHECK(load_text(yaml).settings); }) / route_count;
    };
    CHECK(measure_cost_per_route(10'000) < 4 * measure_cost_per_route(200));
  }
}

}  // namespace herdgate::config::testing
