#include "coalesce/groups.hpp"

#include <algorithm>

namespace herdgate::coalesce {
namespace {

auto find_selector(KeyGroups& key_groups, const policy::Selector& selector) {
  return std::ranges::find_if(key_groups.selectors,
                              [&](const auto& item) { return *item.selector == selector; });
}

}  // namespace

GroupList GroupTable::find_matching(const policy::Request& request) const {
  GroupList list;
  const KeyGroups* key_groups = keys_.find(request.key);
  if (key_groups == nullptr) return list;
  for (const auto& [selector, groups] : key_groups->selectors) {
    if (const auto found = groups.find(selector->compute_variant(request)); found != groups.end()) {
      list.push_back(found->second);
    }
  }
  return list;
}

void GroupTable::insert(const policy::Key& key, GroupPtr group) {
  KeyGroups& key_groups = keys_.find_or_add(key);
  auto position = find_selector(key_groups, *group->selector);
  if (position == key_groups.selectors.end())
    position = key_groups.selectors.insert(position, {group->selector, {}});
  GroupPtr& slot = position->groups[group->variant];
  if (slot) slot->key_groups = nullptr;
  group->key_groups = &key_groups;
  slot = std::move(group);
}

void GroupTable::close(Group& group) {
  // A group that was closed or replaced must not remove its successor.
  KeyGroups* key_groups = std::exchange(group.key_groups, nullptr);
  if (key_groups == nullptr) return;
  const auto position = find_selector(*key_groups, *group.selector);
  if (position->groups.size() == 1 && key_groups->selectors.size() == 1) return keys_.erase(*key_groups);
  position->groups.erase(group.variant);
  if (position->groups.empty()) key_groups->selectors.erase(position);
}

}  // namespace herdgate::coalesce
