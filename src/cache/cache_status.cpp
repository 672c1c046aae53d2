#include "cache/cache_status.hpp"

#include "base/text.hpp"

namespace herdgate::cache {

void CacheStatus::record(const coalesce::CachedResponse& response, TimePoint now) {
  using Source = coalesce::CachedResponse::Source;
  if (response.source == Source::own_fetch) return;
  if (response.source == Source::flight) {
    result = observe::RequestResult::collapsed;
    return;
  }
  // In the order of Reuse.
  constexpr auto details =
      std::to_array<std::string_view>({"", "stale-if-error", "stale-while-revalidate", "max-stale", ""});
  result =
      response.reuse == policy::Reuse::fresh ? observe::RequestResult::hit : observe::RequestResult::stale;
  hit_detail = response.source == Source::redis ? "redis" : details.at(std::to_underlying(response.reuse));
  remaining_ttl = response.entry->freshness.get_remaining_ttl(now);
}

void CacheStatus::record(coalesce::MissDetail miss) {
  constexpr auto names = std::to_array<std::string_view>({"uri-miss", "vary-miss", "stale", "miss"});
  forward_reason = names.at(std::to_underlying(miss.kind));
  splitting_header = std::move(miss.splitting_header);
  if (reason == policy::UnshareableReason::none) reason = miss.reason;
}

void CacheStatus::record_pass() {
  is_stored = is_revalidated = false;
  if (forward_reason.empty()) *this = {.forward_reason = "bypass"};
  if (result == observe::RequestResult::collapsed) result = observe::RequestResult::miss;
}

void CacheStatus::format(std::string& out) const {
  if (result == observe::RequestResult::hit || result == observe::RequestResult::stale) {
    return append_all(out, "herdgate; hit; ttl="sv, NumberText{to_seconds(remaining_ttl)},
                      hit_detail.empty() ? ""sv : "; detail="sv, hit_detail);
  }
  if (forward_reason.empty()) return;
  const bool is_unshared = reason != policy::UnshareableReason::none && !is_stored;
  out.append("herdgate; fwd=").append(is_unshared && forward_reason != "stale" ? "miss" : forward_reason);
  if (is_revalidated) out += "; fwd-status=304";
  if (is_stored) out += "; stored";
  if (result == observe::RequestResult::collapsed) out += "; collapsed";
  if (is_unshared) {
    out.append("; detail=").append(policy::get_reason_name(reason));
  } else if (!splitting_header.empty()) {
    // A header name is a Structured Fields token only if it begins with a letter.
    const bool is_quoted = splitting_header.front() < 'a' || splitting_header.front() > 'z';
    out.append("; detail=").append(is_quoted ? '"' + splitting_header + '"' : splitting_header);
  }
}

}  // namespace herdgate::cache
