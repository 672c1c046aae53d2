#include "store/purge.hpp"

#include "base/hash.hpp"
#include "base/text.hpp"
#include "http/target.hpp"
#include "policy/purge_rules.hpp"

namespace herdgate::store {
namespace {

// Each tag header defines one separator, but origins mix them, and a missed tag is never purged.
constexpr std::string_view tag_separators = " \t,";

void add_for_host(Purge& purge, Purge::Kind kind, std::string_view host, std::string_view text) {
  purge.keys.push_back(hash_location(host.empty() ? Purge::any_host : host, kind, text));
  // Keys without a host are shared by every host.
  if (!host.empty()) purge.keys.push_back(hash_location("", kind, text));
}

}  // namespace

PurgeKey hash_tag(std::string_view tag) {
  return stable_hash(tag, 't');
}

PurgeKey hash_location(std::string_view host, Purge::Kind kind, std::string_view text) {
  host = http::strip_default_port(host);
  if (host.ends_with('.')) host.remove_suffix(1);
  return stable_hash(text, stable_hash(host, static_cast<char>(kind)));
}

void Purge::add_tag(std::string_view tag) {
  keys.push_back(hash_tag(tag));
  // A tag from a path may contain separators, whereas a tag header is split at them.
  if (tag.find_first_of(tag_separators) != std::string_view::npos) add_tags(keys, tag);
}

void add_tags(Tags& tags, std::string_view list) {
  while (!list.empty()) {
    const auto tag = list.substr(0, list.find_first_of(tag_separators));
    if (!tag.empty()) tags.push_back(hash_tag(tag));
    list.remove_prefix(std::min(tag.size() + 1, list.size()));
  }
}

void Purge::add_url(std::string_view host, std::string_view target) {
  add_for_host(*this, Kind::url, host, policy::canonicalize_target(target));
}

void Purge::add_prefix(std::string_view host, std::string_view prefix) {
  const auto decoded = policy::decode_target(prefix);
  prefix_size = static_cast<std::uint32_t>(decoded.size());
  add_for_host(*this, Kind::prefix, host, decoded);
}

std::vector<std::string> Purge::encode() const {
  constexpr std::size_t max_keys_per_record = 16;
  std::vector<std::string> records;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (index % max_keys_per_record == 0) {
      records.emplace_back(is_soft ? "soft" : "hard");
      if (prefix_size > 0) append_number(records.back() += '/', prefix_size);
    }
    append_number(records.back() += ' ', keys[index], 16);
  }
  return records;
}

Purge Purge::decode(std::string_view text) {
  const auto [mode, size] = split_once(take_until(text, ' '), '/');
  Purge purge{mode == "soft", {}, parse_number<std::uint32_t>(size).value_or(0)};
  bool is_valid = (purge.is_soft || mode == "hard") && size.empty() == (purge.prefix_size == 0);
  while (is_valid && !text.empty()) {
    const auto key = parse_number(take_until(text, ' '), 16);
    is_valid = key.has_value();
    purge.keys.push_back(key.value_or(all_key));
  }
  return is_valid ? purge : Purge{false, {all_key}};
}

}  // namespace herdgate::store
