// Each target takes any bytes, and throws if a property does not hold. Its inputs are in corpus/NAME.
#pragma once

#include <array>
#include <string_view>

namespace herdgate::fuzz {

void framing(std::string_view input);
void cache_control(std::string_view input);
void dates(std::string_view input);
void ranges(std::string_view input);
void vary(std::string_view input);
void routes(std::string_view input);
void entries(std::string_view input);
void purges(std::string_view input);
void config_file(std::string_view input);

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

inline constexpr auto targets = std::to_array<Target>({
    {"framing", framing},
    {"cache_control", cache_control},
    {"dates", dates},
    {"ranges", ranges},
    {"vary", vary},
    {"routes", routes},
    {"entries", entries},
    {"purges", purges},
    {"config", config_file},
});

}  // namespace herdgate::fuzz
