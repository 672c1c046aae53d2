// Records that replicas exchange through Redis, and purge requests.
#include "admin/purge_request.hpp"
#include "coalesce/unshareable_outcome.hpp"
#include "fuzz/support.hpp"
#include "fuzz/targets.hpp"
#include "store/codec.hpp"

namespace herdgate::fuzz {
namespace {

void check_unshareable_outcome(std::string_view text) {
  const auto outcome = coalesce::UnshareableOutcome::decode(text);
  if (!outcome) return;
  require(!has_control(outcome->error.retry_after), "no control character reaches Retry-After");
  const unsigned status = outcome->error.problem.status;
  require(outcome->response_class != policy::ResponseClass::shareable,
          "an UnshareableOutcome is not shareable");
  require(
      outcome->response_class != policy::ResponseClass::origin_failure || (status >= 400 && status <= 999),
      "a failure is an error");
  const auto again = coalesce::UnshareableOutcome::decode(outcome->encode());
  require(again && again->encode() == outcome->encode(), "an UnshareableOutcome survives a round trip");
}

void check_entry_head(const store::Entry& entry) {
  require_clean_head(entry.head());
  require(entry.status >= 200 && entry.status <= 999 &&
              entry.head().starts_with("HTTP/1.1 " + std::to_string(entry.status) + ' '),
          "an entry begins with its status line");
  http::Head head;
  head.read_response(entry.head());
  require(!head.has({http::Name::content_length, http::Name::transfer_encoding}), "an entry has no framing");
}

void check_records(const store::Purge& purge) {
  constexpr std::size_t max_record_size = 300;
  std::vector<store::PurgeKey> purge_keys;
  for (const auto& record : purge.encode()) {
    require(record.size() <= max_record_size, "a record is short");
    const auto part = store::Purge::decode(record);
    require(part.is_soft == purge.is_soft && part.prefix_size == purge.prefix_size,
            "a record keeps its kind");
    purge_keys.insert(purge_keys.end(), part.keys.begin(), part.keys.end());
  }
  require(purge_keys == purge.keys, "the records contain every purge key");
}

}  // namespace

// Input: an encoded UnshareableOutcome, or an entry without its checksum.
void entries(std::string_view input) {
  check_unshareable_outcome(input);
  const TimePoint now = timing.received;
  store::MemoryBudget budget;
  const auto text = std::string{input} + to_hex(stable_hash(input));
  require(store::parse_encoded_ttl(text) >= 0s, "a TTL is not negative");
  const auto serialized = store::decode(text, now, budget);
  if (!serialized) return require(budget.bodies == 0, "a rejected entry holds no memory");

  const store::Entry& entry = *serialized->entry;
  check_entry_head(entry);
  require(input.ends_with(std::string{entry.head()}.append(entry.body->bytes())),
          "the headers and body come from the input");
  const auto& freshness = entry.freshness;
  require(freshness.generated_at <= now && entry.fetched_at <= now, "an entry is not from the future");
  require(
      freshness.get_remaining_ttl(now) + freshness.get_max_stale_window() >= freshness.get_remaining_ttl(now),
      "the sum of times does not overflow");

  const auto encoded = store::encode(*serialized, {1s, 1s}, now);
  const auto again = store::decode(encoded, now, budget);
  require(again && store::encode(*again, {1s, 1s}, now) == encoded, "an entry survives a round trip");
  auto damaged = text;
  damaged[entry.id % damaged.size()] ^= 1;
  require(!store::decode(damaged, now, budget), "a corrupt entry is rejected");
}

// Input: the body of `POST /purge`, or a record of the log.
void purges(std::string_view input) {
  const auto logged = store::Purge::decode(input);
  check_records(logged);
  require(input.starts_with("soft") || input.starts_with("hard") ||
              (!logged.is_soft && logged.keys == store::Tags{store::Purge::all_key}),
          "a record that cannot be read purges everything");

  static const policy::Router router{{{.path = "/a/{id}", .key = {.sort_query = true}},
                                      {.host = "*.test", .key = {.ignore_query = {"utm_*"}}}},
                                     {}};
  const auto parsed = admin::parse_purge(input, router);
  if (!parsed) {
    const auto& cause = parsed.error();
    return require(!cause.empty() && escape_control_characters(cause) == cause &&
                       cause.find_first_of("\"\\") == std::string::npos,
                   "an error message needs no escaping in JSON");
  }
  const auto& purge = *parsed;
  require(!purge.keys.empty(), "an accepted purge names something");
  check_records(purge);
}

}  // namespace herdgate::fuzz
