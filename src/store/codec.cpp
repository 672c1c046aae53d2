#include "store/codec.hpp"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <map>

#include "base/text.hpp"
#include "http/head.hpp"

namespace herdgate::store {
namespace {

constexpr std::string_view format_version = "herdgate/1";
constexpr std::size_t checksum_size = 16;

// Rounds up, so that a round trip through Redis never reduces an entry's age.
std::int64_t ceil_milliseconds(Duration duration) {
  return std::chrono::ceil<std::chrono::milliseconds>(duration).count();
}

// Parses `name value` lines up to an empty line. Unknown names are ignored.
class Properties {
 public:
  explicit Properties(std::string_view& text) {
    for (auto line = take_until(text, '\n'); !line.empty(); line = take_until(text, '\n'))
      values_.insert(split_once(line, ' '));
  }

  std::string_view read_text(std::string_view name) {
    const auto found = values_.find(name);
    is_valid = is_valid && found != values_.end();
    return found == values_.end() ? std::string_view{} : found->second;
  }
  std::uint64_t read_number(std::string_view digits, int base = 10) {
    const auto parsed = parse_number(digits, base);
    is_valid = is_valid && parsed;
    return parsed.value_or(0);
  }
  Duration read_duration(std::string_view digits) {
    constexpr std::uint64_t max_milliseconds = std::uint64_t{1} << 42U;
    return std::chrono::milliseconds{std::min(read_number(digits), max_milliseconds)};
  }

  bool is_valid = true;

 private:
  std::map<std::string_view, std::string_view> values_;
};

// A stored header section is sent to clients verbatim, so it must be one that herdgate could have written: a
// stray line break or framing field would change how they parse the body. Returns the status code.
std::optional<unsigned> validate_stored_head(std::string_view text) {
  using http::Name;
  const auto is_text = [](std::string_view part) {
    return std::ranges::none_of(part, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
  };
  http::Head head;
  head.read_response(text);
  for (const http::Field field : head) {
    if (!http::is_token(field.name) || !is_text(field.value)) return std::nullopt;
  }
  std::string rewritten;
  head.write_response(rewritten, {Name::content_length, Name::transfer_encoding});
  if (rewritten != text || !is_text(head.reason) || head.status < 200 || head.status > 999)
    return std::nullopt;
  return head.status;
}

}  // namespace

std::string encode(const SerializedEntry& serialized, policy::RedisRetention retention, TimePoint now) {
  const Entry& entry = *serialized.entry;
  const auto stale_for = to_milliseconds(retention.stale_for);
  auto text = fmt::format(
      "{} {:x} {} {} {}\n"
      "age {}\nlifetime {}\nfetch {}\nselector {}\nvariant {}\nepoch {:x}\nposition {}\nhead {}\n"
      "while-revalidating {}\nif-error {}\nmust-revalidate {:d}\ntags {:x}\n\n",
      format_version, entry.id, to_milliseconds(retention.fresh_for) + stale_for, stale_for,
      ceil_milliseconds(now - entry.fetched_at), ceil_milliseconds(entry.freshness.get_age(now)),
      to_milliseconds(entry.freshness.lifetime), ceil_milliseconds(entry.fetch_time), entry.selector->text(),
      to_hex(as_bytes(serialized.variant)), serialized.log_position.epoch, serialized.log_position.number,
      entry.head().size(), to_milliseconds(entry.freshness.stale_while_revalidate),
      to_milliseconds(entry.freshness.stale_if_error), entry.freshness.must_revalidate,
      fmt::join(entry.tags(), " "));
  text.reserve(text.size() + entry.head().size() + entry.body->bytes().size() + checksum_size);
  text.append(entry.head()).append(entry.body->bytes());
  text += to_hex(stable_hash(text));
  return text;
}

Duration parse_encoded_ttl(std::string_view text) {
  const auto ttl = split_once(split_once(split_once(text, ' ').second, ' ').second, ' ').first;
  return std::chrono::milliseconds{parse_number<std::uint32_t>(ttl).value_or(0)};
}

std::optional<SerializedEntry> decode(std::string_view text, TimePoint encoded_at, MemoryBudget& budget) {
  if (text.size() < checksum_size) return std::nullopt;
  const auto checksum = text.substr(text.size() - checksum_size);
  text.remove_suffix(checksum_size);
  if (checksum != to_hex(stable_hash(text))) return std::nullopt;
  auto label = take_until(text, '\n');
  if (take_until(label, ' ') != format_version) return std::nullopt;

  Properties properties{text};
  Tags tags;
  for (auto names = properties.read_text("tags"); !names.empty();)
    tags.push_back(properties.read_number(take_until(names, ' '), 16));
  const auto head_size = properties.read_number(properties.read_text("head"));
  const auto status = validate_stored_head(text.substr(0, head_size));
  if (head_size > text.size() || !status) return std::nullopt;

  auto entry = Entry::make(text.substr(0, head_size), tags);
  entry->status = static_cast<std::uint16_t>(*status);
  entry->id = properties.read_number(take_until(label, ' '), 16);
  entry->fetched_at = encoded_at - properties.read_duration(label.substr(label.rfind(' ') + 1));
  entry->freshness.generated_at = encoded_at - properties.read_duration(properties.read_text("age"));
  entry->freshness.lifetime = properties.read_duration(properties.read_text("lifetime"));
  entry->freshness.stale_while_revalidate =
      properties.read_duration(properties.read_text("while-revalidating"));
  entry->freshness.stale_if_error = properties.read_duration(properties.read_text("if-error"));
  entry->freshness.must_revalidate = properties.read_text("must-revalidate") != "0";
  entry->fetch_time = properties.read_duration(properties.read_text("fetch"));
  entry->selector = policy::Selector::parse(properties.read_text("selector"));
  const auto variant = parse_hex_digest(properties.read_text("variant"));
  const LogPosition position{properties.read_number(properties.read_text("epoch"), 16),
                             properties.read_number(properties.read_text("position"))};
  if (!properties.is_valid || !entry->selector || !variant) return std::nullopt;
  entry->body = Block::copy_from(budget, text.substr(head_size));
  return SerializedEntry{std::move(entry), *variant, position};
}

}  // namespace herdgate::store
