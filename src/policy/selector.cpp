#include "policy/selector.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "base/text.hpp"
#include "policy/header_patterns.hpp"
#include "policy/headers.hpp"
#include "policy/request.hpp"

namespace herdgate::policy {
namespace {

bool name_precedes(std::string_view a, std::string_view b) {
  return std::ranges::lexicographical_compare(a, b, {}, lower, lower);
}

bool scope_selects(Selector::Scope scope, const http::Field& field, HeaderKind kind) {
  switch (kind) {
    case HeaderKind::keyed:
    case HeaderKind::unkeyed: return false;
    case HeaderKind::always_selected: return true;
    case HeaderKind::credential:
    case HeaderKind::identity: return scope != Selector::Scope::none;
    default:
      // A response that is not encoded suits every client; one that is names this header.
      return scope == Selector::Scope::all_but_unkeyed && field.id != http::Name::accept_encoding;
  }
}

// Lines that an origin may take for one header keep their order, which is that of their addresses.
bool field_precedes(const http::Field& a, const http::Field& b) {
  if (is_same_header(a.name, b.name)) return a.name.data() < b.name.data();
  return std::ranges::lexicographical_compare(a.name, b.name, {}, fold_name_character, fold_name_character);
}

bool scope_includes(Selector::Scope scope, Selector::Scope other) {
  return scope == other || scope == Selector::Scope::all_but_unkeyed || other == Selector::Scope::none;
}

// Whether `field` is equivalent to omitting the header.
bool has_default_value(const http::Head& head, const http::Field& field) {
  return ((field.id == http::Name::accept && field.value == "*/*") ||
          (field.id == http::Name::accept_language && field.value == "*")) &&
         head.get_single(field.id);
}

// Appends a list without the optional white space around `;`, and with one space after each `,`. It takes
// one pass, since a hit with a credential does this for Accept and Accept-Language.
void write_compact_list(std::string& out, std::string_view list, bool folds_case) {
  const auto start = out.size();
  out.resize_and_overwrite(start + 2 * list.size(), [=](char* buffer, std::size_t /*capacity*/) {
    char* next = buffer + start;
    char* content_end = next;    // White space after this is dropped if a separator follows.
    char* separator_end = next;  // White space at this position is dropped.
    // A quoted string may contain separators and spaces, so text after a quote is copied verbatim.
    const auto quote = std::min(list.find('"'), list.size());
    for (const char c : list.substr(0, quote)) {
      if (static constexpr CharacterSet special{",; \t"}; !special.has(c)) {
        *next++ = folds_case ? lower(c) : c;
        content_end = next;
      } else if (c == ',' || c == ';') {
        next = content_end;
        *next++ = c;
        if (c == ',') *next++ = ' ';
        content_end = separator_end = next;
      } else if (next != separator_end) {
        *next++ = c;
      }
    }
    return next - buffer + list.substr(quote).copy(next, list.size());
  });
}

void write_normalised(std::string& out, const http::Field& field) {
  switch (field.id) {
    // Order stays in these two: among equals, most origins take the first. A media type's parameters may
    // depend on their case.
    case http::Name::accept: return write_compact_list(out, field.value, false);
    case http::Name::accept_language: return write_compact_list(out, field.value, true);
    case http::Name::accept_encoding: break;
    default: out += field.value; return;
  }
  boost::container::small_vector<std::string_view, 16> codings;
  http::for_each_member(field.value, [&](std::string_view coding) { codings.push_back(coding); });
  std::ranges::sort(codings, name_precedes);
  for (const auto& coding : codings) {
    if (&coding != codings.data()) out += ", ";
    write_compact_list(out, coding, true);
  }
}

}  // namespace

Selector::Selector(Scope scope, std::vector<std::string> names)
    : scope_{scope}, names_{std::move(names)}, text_(1, static_cast<char>(scope)) {
  for (auto& name : names_) name = to_lower(name);
  std::ranges::sort(names_);
  names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
  for (const auto& name : names_) text_.append(1, ',').append(name);
  plain_ = sha256(text_ + '\n');
}

SelectorPtr Selector::parse(std::string_view text) {
  auto remaining = text;
  const auto scope = take_until(remaining, ',');
  if (scope != "n" && scope != "c" && scope != "a") return nullptr;
  std::vector<std::string> names;
  while (!remaining.empty()) {
    if (!http::is_token(names.emplace_back(take_until(remaining, ',')))) return nullptr;
  }
  SelectorPtr selector = new Selector{static_cast<Scope>(scope.front()), std::move(names)};
  return selector->text() == text ? selector : nullptr;
}

bool Selector::refines(const Selector& other) const {
  return scope_includes(scope_, other.scope_) && std::ranges::includes(names_, other.names_);
}

SelectorPtr Selector::merge(Scope scope, std::vector<std::string> names) const {
  const bool has_scope = scope_includes(scope_, scope);
  const auto has_name = [this](const auto& name) { return std::ranges::binary_search(names_, name); };
  if (has_scope && std::ranges::all_of(names, has_name)) return this;
  names.insert(names.end(), names_.begin(), names_.end());
  return new Selector{has_scope ? scope_ : scope, std::move(names)};
}

bool Selector::selects(const http::Field& field, const Request& request) const {
  if (contains_header(names_, field.name)) return true;
  // Any header beside a credential may choose among the data that the credential gives access to.
  const auto scope =
      scope_ == Scope::credentials && request.has_credential() ? Scope::all_but_unkeyed : scope_;
  return scope_selects(scope, field, classify_header(field, request.route->settings.key));
}

// `X_A` and `X-A` both select, but as different variants: only some origins take them for one header.
void Selector::write_selected(const Request& request, std::string& out) const {
  const KeySettings& key = request.route->settings.key;
  boost::container::small_vector<http::Field, 16> fields;
  // One pass, in which the effective scope is not yet known.
  boost::container::small_vector<http::Field, 16> fields_beside_credential;
  bool has_credential = false;
  for (const http::Field field : request.head) {
    const auto kind = classify_header(field, key);
    has_credential = has_credential || (kind == HeaderKind::credential && !field.value.empty());
    if (scope_selects(scope_, field, kind) || (!names_.empty() && contains_header(names_, field.name))) {
      if (!has_default_value(request.head, field)) fields.push_back(field);
    } else if (scope_ == Scope::credentials && scope_selects(Scope::all_but_unkeyed, field, kind)) {
      if (!has_default_value(request.head, field)) fields_beside_credential.push_back(field);
    }
  }
  if (has_credential)
    fields.insert(fields.end(), fields_beside_credential.begin(), fields_beside_credential.end());
  for (const http::Field field : request.withheld) {
    if (contains_header(names_, field.name)) fields.push_back(field);
  }
  std::ranges::sort(fields, field_precedes);
  std::string_view previous;
  for (const auto& field : fields) {
    if (iequals(field.name, previous)) {
      out.replace(out.size() - 1, 1, ", ");
    } else {
      append_lower(out, field.name);
      out += ':';
    }
    write_normalised(out, field);
    out += '\n';
    previous = field.name;
  }
}

bool Selector::selects_nothing(const Request& request) const {
  if (!names_.empty()) return false;
  if (scope_ == Scope::none) return !request.head.has(http::Name::other);
  const auto ignored = scope_ == Scope::credentials ? negotiation_names : http::Names{};
  return request.head.has_only(keyed_names | unkeyed_names | ignored) &&
         request.route->settings.key.credentials.empty();
}

Variant Selector::compute_variant(const Request& request) const {
  if (selects_nothing(request)) return plain_;
  thread_local std::string selected;
  selected.assign(text_) += '\n';
  write_selected(request, selected);
  return selected.size() == text_.size() + 1 ? plain_ : sha256(selected);
}

HeaderDigests Selector::compute_header_digests(const Request& request) const {
  if (selects_nothing(request)) return {};
  std::string selected;
  write_selected(request, selected);
  HeaderDigests digests;
  for (std::string_view remaining = selected; !remaining.empty();) {
    const auto [name, value] = split_once(take_until(remaining, '\n'), ':');
    digests.append(name).append(1, ':');
    append_number(digests, quick_hash(value) & 0xffffffU, 36);
    digests += '\n';
  }
  return digests;
}

std::string find_added_name(const Selector& selector, const Selector& narrower) {
  const auto added = std::ranges::mismatch(selector.names(), narrower.names()).in2;
  return added == narrower.names().end() ? "" : *added;
}

std::string find_splitting_header(std::string_view a, std::string_view b) {
  std::string_view first_name;
  while (!a.empty() || !b.empty()) {
    const auto line_a = split_once(a, '\n').first;
    const auto line_b = split_once(b, '\n').first;
    const auto name_a = split_once(line_a, ':').first;
    const auto name_b = split_once(line_b, ':').first;
    const auto name = a.empty() || b.empty() ? std::max(name_a, name_b) : std::min(name_a, name_b);
    if (name == name_a) take_until(a, '\n');
    if (name == name_b) take_until(b, '\n');
    if (line_a == line_b) continue;
    if (classify_header(make_field(name)) == HeaderKind::credential) return std::string{name};
    if (first_name.empty()) first_name = name;
  }
  return std::string{first_name};
}

}  // namespace herdgate::policy
