#include "fleet/protocol.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "http/list.hpp"
#include "policy/redis_storage.hpp"

namespace herdgate::fleet {
namespace {

constexpr redis::Script acquire_script{
#include "acquire.inc"
};
constexpr redis::Script finish_script{
#include "finish.inc"
};
constexpr redis::Script renew_script{
#include "renew.inc"
};
constexpr redis::Script probe_script{
#include "probe.inc"
};
constexpr redis::Script sync_script{
#include "sync.inc"
};

constexpr int max_log_records = 100'000;
constexpr int log_page_size = 500;

std::string format_milliseconds(Duration duration) {
  return std::to_string(to_milliseconds(duration));
}

std::string make_key(const LeaseParameters& claim, std::string_view kind, const Digest& variant) {
  return std::string{claim.key_prefix}.append(kind).append(":").append(to_hex(as_bytes(variant)));
}

// Starts a command with the first `count` of the keys that the lease scripts share, in their order.
redis::Command make_keyed_command(const redis::Script& script, const LeaseParameters& claim,
                                  std::size_t count, std::size_t extra_key_count) {
  constexpr auto kinds = std::to_array<std::string_view>({"lease", "waiting", "outcome", "mark", "promoted"});
  redis::Command command{&script};
  command.arguments.reserve(24);
  command.arguments.push_back(std::to_string(count + extra_key_count));
  command.arguments.push_back(claim.key_prefix + "selectors");
  for (const auto kind : std::span{kinds}.first(count - 1)) {
    command.arguments.push_back(make_key(claim, kind, kind == "mark" ? claim.credentials : claim.variant));
  }
  return command;
}

std::unexpected<redis::Error> make_malformed_error(std::string_view subject) {
  return std::unexpected{redis::Error{redis::Error::Kind::rejected, std::string{subject} + " is malformed"}};
}

template <class... Arguments>
void add_arguments(redis::Command& command, Arguments&&... arguments) {
  (command.arguments.emplace_back(std::forward<Arguments>(arguments)), ...);
}

}  // namespace

redis::Command make_acquire_command(const LeaseParameters& claim, const AcquireRequest& request) {
  redis::Command command = make_keyed_command(acquire_script, claim, 6, request.selectors.size());
  std::string selectors;
  for (const auto& [selector, variant] : request.selectors) {
    add_arguments(command, make_key(claim, "entry", variant));
    http::append_member(selectors, selector, " ");
  }
  add_arguments(command, request.needs_lease ? "lease" : "look", claim.token,
                format_milliseconds(claim.lease), claim.channel_prefix, request.is_selector_known ? "1" : "0",
                std::to_string(request.waiting_since), request.own_token,
                format_milliseconds(request.promote_for), std::to_string(request.max_entry_size),
                claim.rejected_ids, std::move(selectors), request.has_fallback ? "1" : "0",
                request.honors_marker ? "1" : "0");
  return command;
}

redis::Command make_renew_command(const LeaseParameters& claim) {
  redis::Command command = make_keyed_command(renew_script, claim, 2, 0);
  add_arguments(command, claim.token, format_milliseconds(claim.lease));
  return command;
}

redis::Command make_finish_command(const LeaseParameters& claim, FinishRequest finish) {
  redis::Command command = make_keyed_command(finish_script, claim, 5, 2);
  // An unreleased lease would block other replicas. If the retries run out, the error opens the circuit
  // breaker, which frees the lease.
  command.retry_policy = redis::RetryPolicy::persistent;
  add_arguments(command, make_key(claim, "entry", finish.variant),
                make_key(claim, "entry", claim.evicted_variant.value_or(Digest{})), claim.token,
                claim.channel_prefix, std::move(finish.entry), finish.selector, std::move(finish.outcome),
                format_milliseconds(policy::redis_outcome_lifetime), finish.marker,
                format_milliseconds(finish.marker_lifetime), claim.rejected_ids,
                finish.is_marker_active ? "1" : "0");
  return command;
}

redis::Command make_probe_command(const std::string& slot_key, const std::string& channel) {
  return {&probe_script, {"1", std::string{split_once(slot_key, '}').first} + "}:probe", channel}};
}

redis::Command make_sync_command(const KeyNames& names, const LogCursor& cursor, bool has_reconnected,
                                 std::vector<std::string> purges) {
  redis::Command command{
      &sync_script,
      {"1", names.get_log_prefix() + "purges", cursor.epoch, std::to_string(cursor.applied), cursor.nonce,
       to_hex(generate_random_number()), names.get_purge_channel(), std::to_string(max_log_records),
       std::to_string(log_page_size), has_reconnected ? "1" : "0"}};
  std::ranges::move(purges, std::back_inserter(command.arguments));
  return command;
}

std::expected<AcquireReply, redis::Error> parse_acquire_reply(redis::Reply reply) {
  constexpr auto kinds = std::to_array<std::string_view>(
      {"entry", "stale", "outcome", "selectors", "none", "marked", "granted", "taken", "promoted", "held"});
  auto& items = reply.items;
  const auto* kind =
      items.size() == 3 || items.size() == 6 ? std::ranges::find(kinds, items[0].text) : kinds.end();
  if (kind == kinds.end()) return make_malformed_error("the reply to a lease request");
  AcquireReply parsed{static_cast<AcquireReply::Kind>(kind - kinds.begin()),
                      parse_number(items[1].text).value_or(0), std::move(items[2].text)};
  if (items.size() == 6) {
    parsed.entry_id = std::move(items[3].text);
    parsed.remaining_ttl =
        std::chrono::milliseconds{std::clamp<std::int64_t>(items[4].integer, 0, std::int64_t{1} << 40U)};
    parsed.entry = std::move(items[5].text);
  }
  return parsed;
}

std::expected<LogPage, redis::Error> parse_log_page(const redis::Reply& reply) {
  if (reply.items.size() < 2) return make_malformed_error("the purge log");
  LogPage page{reply.items[0].text, static_cast<std::uint64_t>(reply.items[1].integer)};
  for (const redis::Reply& item : std::span{reply.items}.subspan(2)) {
    std::string_view remainder = item.text;
    const auto number = parse_number(take_until(remainder, ' '));
    if (number.value_or(0) == 0) return make_malformed_error("the purge log");
    take_until(remainder, ' ');  // The epoch.
    const auto nonce = take_until(remainder, ' ');
    page.records.push_back({*number, std::string{nonce}, std::string{remainder}});
  }
  return page;
}

}  // namespace herdgate::fleet
