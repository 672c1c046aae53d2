#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace herdgate::store {

// A hash of a tag, URL or prefix, equal on every replica. A collision only purges extra entries.
using PurgeKey = std::uint64_t;

using Tags = std::vector<PurgeKey>;
using TagSpan = std::span<const PurgeKey>;

PurgeKey hash_tag(std::string_view tag);
void add_tags(Tags& tags, std::string_view list);

// A set of responses to invalidate. It contains only hashes, so no URL or tag is written to Redis.
struct Purge {
  enum class Kind : char { url = 'u', prefix = 'p' };

  static constexpr PurgeKey all_key = 0;
  static constexpr std::string_view any_host = "*";

  bool is_soft = false;
  std::vector<PurgeKey> keys;

  std::uint32_t prefix_size = 0;  // The length of the prefix in `keys`, or zero if there is none.

  // An empty host means every host. A purge holds at most one prefix.
  void add_url(std::string_view host, std::string_view target);
  void add_prefix(std::string_view host, std::string_view prefix);
  void add_tag(std::string_view tag);

  // Records of the purge log, each of a bounded size.
  std::vector<std::string> encode() const;
  // A malformed record might have matched any entry, so it decodes as a purge of all entries.
  static Purge decode(std::string_view text);
};

// `text` is a canonical target, or the start of a decoded one.
PurgeKey hash_location(std::string_view host, Purge::Kind kind, std::string_view text);

}  // namespace herdgate::store
