#include "base/units.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <stdexcept>

#include "base/text.hpp"

namespace herdgate {
namespace {

struct Unit {
  std::uint64_t factor;
  std::string_view spellings;  // Separated by spaces. The first is the one that is printed.
};

// Largest first.
constexpr std::array<Unit, 5> time_units{{
    {86'400'000, "d day days"},
    {3'600'000, "h hr hour hours"},
    {60'000, "m min mins minute minutes"},
    {1000, "s sec secs second seconds"},
    {1, "ms"},
}};
constexpr std::array<Unit, 5> size_units{{
    {1ULL << 40, "TiB Ti TB T"},
    {1ULL << 30, "GiB Gi GB G"},
    {1ULL << 20, "MiB Mi MB M"},
    {1ULL << 10, "KiB Ki KB K"},
    {1, "B byte bytes"},
}};

struct Measure {
  std::string_view noun;
  std::string_view examples;
  std::string_view default_unit;
  std::span<const Unit> units;
  std::uint64_t max_amount;
};

std::string format_in_unit(const Unit& unit, std::uint64_t amount) {
  return std::to_string(amount / unit.factor).append(split_once(unit.spellings, ' ').first);
}

// Uses the largest unit that divides `amount`.
std::string format_amount(std::uint64_t amount, std::span<const Unit> units) {
  return format_in_unit(*std::ranges::find_if(units, [&](auto unit) { return amount % unit.factor == 0; }),
                        amount);
}

const Unit* find_unit(std::string_view name, std::span<const Unit> units) {
  for (const auto& unit : units) {
    for (auto remaining = unit.spellings; !remaining.empty();) {
      if (iequals(take_until(remaining, ' '), name)) return &unit;
    }
  }
  return nullptr;
}

// Removes and returns the leading number (or, with `numeric` false, what precedes the next one).
std::string_view take_run(std::string_view& text, bool numeric) {
  const auto end = std::ranges::find_if(text, [&](char c) { return (is_digit(c) || c == '.') != numeric; });
  const std::string_view run{text.begin(), end};
  text.remove_prefix(run.size());
  return trim(run);
}

std::uint64_t parse_amount(std::string_view text, const Measure& measure) {
  const auto make_error = [&](const std::string& reason) {
    return std::invalid_argument{"\"" + std::string{text} + "\" " + reason};
  };
  auto remaining = trim(text);
  if (remaining == "0") return 0;
  if (parse_number(remaining)) {
    throw make_error("needs a unit, as in " + std::string{remaining}.append(measure.default_unit));
  }
  double total = 0;
  auto previous = std::numeric_limits<std::uint64_t>::max();
  do {
    const auto number = parse_number<double>(take_run(remaining, true));
    const auto* unit = find_unit(take_run(remaining, false), measure.units);
    if (!number || unit == nullptr || unit->factor >= previous) {
      throw make_error("is not a " + std::string{measure.noun} + " such as " + std::string{measure.examples});
    }
    previous = unit->factor;
    total += *number * static_cast<double>(unit->factor);
  } while (!remaining.empty());
  if (total > static_cast<double>(measure.max_amount)) {
    throw make_error("is more than the most allowed, " + format_amount(measure.max_amount, measure.units));
  }
  if (total > 0 && total < 1) throw make_error("is less than " + format_amount(1, measure.units));
  return std::llround(total);
}

}  // namespace

Duration parse_duration(std::string_view text) {
  const auto max_milliseconds = static_cast<std::uint64_t>(to_milliseconds(max_duration));
  return std::chrono::milliseconds{
      parse_amount(text, {"duration", "250ms, 20s or 1h30m", "s", time_units, max_milliseconds})};
}

std::string format_duration(Duration duration) {
  std::uint64_t remaining = to_milliseconds(duration);
  std::string out;
  for (const auto& unit : time_units) {
    if (remaining >= unit.factor) out += format_in_unit(unit, remaining);
    remaining %= unit.factor;
  }
  return out.empty() ? "0s" : out;
}

std::size_t parse_size(std::string_view text) {
  return parse_amount(text,
                      {"size", "512k, 8MB or 1GiB", "B, or with KiB, MiB or GiB", size_units, max_size});
}

std::string format_size(std::size_t size) {
  return size == 0 ? "0B" : format_amount(size, size_units);
}

}  // namespace herdgate
