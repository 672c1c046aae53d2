#include "store/codec.hpp"

#include <doctest/doctest.h>

#include <fstream>
#include <sstream>

namespace herdgate::store {
namespace {

constexpr TimePoint encoding_time = TimePoint{} + 1000h;
constexpr policy::RedisRetention sample_retention{17500ms, 5min};

// Replicas of different releases share one Redis, so this file never changes. A new format gets a new file.
std::string read_sample() {
  const std::ifstream file{HERDGATE_SAMPLES "/entry-1.bin", std::ios::binary};
  REQUIRE(file.is_open());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

// The sample with one change, and a checksum that is right for it.
std::string modify_sample(std::string_view from, std::string_view to) {
  auto text = read_sample();
  text.resize(text.size() - 16);
  text.replace(text.find(from), from.size(), to);
  return text + to_hex(stable_hash(text));
}

SerializedEntry require_decoded(std::string_view text, MemoryBudget& budget,
                                TimePoint encoded_at = encoding_time) {
  auto serialized = decode(text, encoded_at, budget).value_or(SerializedEntry{});
  REQUIRE(serialized.entry);
  return serialized;
}

}  // namespace

TEST_CASE("the stored sample of format 1 is read in every field, and written again to the byte") {
  using namespace std::string_view_literals;
  MemoryBudget budget;
  const auto text = read_sample();
  const auto serialized = require_decoded(text, budget);
  const Entry& entry = *serialized.entry;
  CHECK(entry.id == 0x123456789abcdef0);
  CHECK(parse_encoded_ttl(text) == 317500ms);
  CHECK(entry.fetched_at == encoding_time - 540ms);
  CHECK(entry.freshness.generated_at == encoding_time - 2500ms);
  CHECK(entry.freshness.lifetime == 20s);
  CHECK(entry.freshness.stale_while_revalidate == 30s);
  CHECK(entry.freshness.stale_if_error == 5min);
  CHECK(entry.freshness.must_revalidate);
  CHECK(std::ranges::equal(entry.tags(), Tags{0xabc, 0xfedcba9876543210}));
  CHECK(entry.fetch_time == 40ms);
  CHECK(entry.selector->scope() == policy::Selector::Scope::credentials);
  CHECK(entry.selector->names() == std::vector<std::string>{"accept-language"});
  CHECK(serialized.variant == sha256("c,accept-language\n"));
  CHECK(serialized.log_position.epoch == 0xfedcba9876543210);
  CHECK(serialized.log_position.number == 7);
  CHECK(entry.status == 203);
  CHECK(entry.head() ==
        "HTTP/1.1 203 Non-Authoritative Information\r\nETag: \"v1\"\r\nVary: Accept-Language\r\n");
  CHECK(entry.body->bytes() == "one\n\ntwo\r\n\0\xff"sv);
  CHECK(encode(serialized, sample_retention, encoding_time) == text);
}

TEST_CASE("an entry survives a round trip to another clock, and its age does not decrease") {
  std::string every_byte;
  for (int count = 0; count < 70'000; ++count) every_byte += static_cast<char>(count);
  for (const std::string& body : {std::string{}, every_byte}) {
    CAPTURE(body.size());
    MemoryBudget budget;
    const auto entry = Entry::make("HTTP/1.1 404 Not Found\r\n", {});
    entry->status = 404;
    entry->body = Block::copy_from(budget, body);
    entry->selector = policy::Selector::parse("a");
    entry->freshness = {encoding_time - 1200us, 5000900us};
    entry->fetched_at = encoding_time - 3100us;
    entry->fetch_time = 100us;
    entry->id = 1;
    const TimePoint remote_time = encoding_time + 99h;
    const auto decoded =
        require_decoded(encode({entry, sha256("v"), {3, 4}}, {}, encoding_time), budget, remote_time);
    CHECK(decoded.entry->head() == entry->head());
    CHECK(decoded.entry->body->bytes() == body);
    CHECK(*decoded.entry->selector == *entry->selector);
    CHECK(decoded.entry->status == 404);
    CHECK(decoded.entry->id == 1);
    CHECK(decoded.entry->freshness.get_age(remote_time) == 2ms);
    CHECK(decoded.entry->freshness.lifetime == 5s);
    CHECK(decoded.entry->fetched_at == remote_time - 4ms);
    CHECK(decoded.entry->fetch_time == 1ms);
    CHECK(decoded.variant == sha256("v"));
    CHECK(decoded.log_position.epoch == 3);
    CHECK(decoded.log_position.number == 4);
  }
}

TEST_CASE("every truncation of an entry, and every flipped bit or byte, is a miss") {
  MemoryBudget budget;
  const auto text = read_sample();
  for (std::size_t index = 0; index < text.size(); ++index) {
    CAPTURE(index);
    CHECK_FALSE(decode(text.substr(0, index), encoding_time, budget));
    for (const int mask : {1, 2, 4, 8, 16, 32, 64, 128, 255}) {
      auto damaged = text;
      damaged[index] = static_cast<char>(damaged[index] ^ mask);
      CHECK_FALSE(decode(damaged, encoding_time, budget));
    }
  }
  CHECK(budget.get_used_bytes() == 0);
}

TEST_CASE("with a valid checksum, another version or a bad field is a miss, and a new property is not") {
  const std::vector<std::pair<std::string, std::string>> changes{
      {"herdgate/1", "herdgate/2"}, {"age 2500\n", ""},
      {"age 2500", "age -1"},       {"selector c", "selector x"},
      {"variant ", "variant 0"},    {"head ", "head 9"},
      {"1.1 203", "1.1 103"},       {"Language\r\n", "Language  "},
  };
  MemoryBudget budget;
  for (const auto& change : changes) {
    CAPTURE(change.first);
    CHECK_FALSE(decode(modify_sample(change.first, change.second), encoding_time, budget));
  }
  const auto extended = require_decoded(modify_sample("fetch ", "colour red\nfetch "), budget);
  CHECK(encode(extended, sample_retention, encoding_time) == read_sample());
}

}  // namespace herdgate::store
