#include "http/date.hpp"

#include <format>

#include "base/text.hpp"

namespace herdgate::http {
namespace {

struct DateParts {
  int year = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string month;

  int* find_number_field(char letter) {
    switch (letter) {
      case 'y': return &year;
      case 'd':
      case 'e': return &day;
      case 'h': return &hour;
      case 'n': return &minute;
      case 's': return &second;
      default: return nullptr;
    }
  }
};

// strptime is too lenient: a cache must treat a malformed Expires as a time in the past. In `layout`, `e` is
// a digit of the day or a space, `b` is a letter of the month, and capitals are literal.
std::optional<DateParts> read_layout(std::string_view text, std::string_view layout) {
  if (text.size() != layout.size()) return std::nullopt;
  DateParts parts;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (layout[index] == 'e' && c == ' ') continue;
    if (layout[index] == 'b') {
      parts.month += lower(c);
    } else if (int* number = parts.find_number_field(layout[index])) {
      if (!is_digit(c)) return std::nullopt;
      *number = *number * 10 + (c - '0');
    } else if (lower(layout[index]) != lower(c)) {
      return std::nullopt;
    }
  }
  return parts;
}

std::optional<DateParts> read_date_parts(std::string_view text, WallTime now) {
  text.remove_prefix(std::min(text.find_first_of(", "), text.size()));  // The weekday is redundant.
  if (auto parts = read_layout(text, ", dd bbb yyyy hh:nn:ss GMT")) return parts;
  if (auto parts = read_layout(text, " bbb ed hh:nn:ss yyyy")) return parts;
  auto parts = read_layout(text, ", dd-bbb-yy hh:nn:ss GMT");
  if (parts) {
    const int latest =
        int{std::chrono::year_month_day{std::chrono::floor<std::chrono::days>(now)}.year()} + 50;
    parts->year = latest - (latest - parts->year) % 100;
  }
  return parts;
}

}  // namespace

std::optional<Date> parse_date(std::string_view text, WallTime now) {
  using namespace std::chrono;
  const auto parts = read_date_parts(text, now);
  if (!parts || parts->hour > 23 || parts->minute > 59 || parts->second > 60) return std::nullopt;
  const auto index = std::string_view{"janfebmaraprmayjunjulaugsepoctnovdec"}.find(parts->month);
  if (index == std::string_view::npos || index % 3 != 0) return std::nullopt;
  const auto date = year{parts->year} / static_cast<int>(index / 3 + 1) / parts->day;
  if (!date.ok()) return std::nullopt;
  return sys_days{date} + hours{parts->hour} + minutes{parts->minute} + seconds{parts->second};
}

std::string format_date(WallTime time) {
  return std::format("{:%a, %d %b %Y %T} GMT", std::chrono::floor<std::chrono::seconds>(time));
}

}  // namespace herdgate::http
