#include "policy/implied_vary.hpp"

#include "http/accept.hpp"
#include "policy/header_patterns.hpp"
#include "policy/headers.hpp"

namespace herdgate::policy {
namespace {

// Whether requests that differ in the header would share a response, although the route does not ignore it.
bool is_unselected(const http::Field& field, const Selector& selector, const Request& request) {
  return classify_header(field, request.route->settings.key) != HeaderKind::unkeyed &&
         !selector.selects(field, request);
}

// Cheaper than parsing the whole header section, which a hit must not do.
std::string_view find_stored_field(std::string_view stored_head, std::string_view name) {
  while (!stored_head.empty()) {
    const auto line = take_until(stored_head, '\n');
    if (line.size() > name.size() + 1 && line[name.size()] == ':' && istarts_with(line, name)) {
      return trim(line.substr(name.size() + 1, line.size() - name.size() - 2));
    }
  }
  return {};
}

// Only Accept and Origin can be unsatisfied. `get_field` returns a response field's value by name.
void add_unsatisfied_names(std::vector<std::string>& names, const auto& get_field, const Selector& selector,
                           const Request& request) {
  const auto add = [&](http::Name id, std::string_view name) {
    if (is_unselected({id, name, {}}, selector, request)) names.emplace_back(name);
  };
  const bool may_exclude = http::may_exclude_media_types(request.head);
  if (const bool names_json = request.head.get(http::Name::accept).contains("json");
      may_exclude || names_json) {
    const auto type = trim(get_field("content-type"));
    // JSON clients such as axios also send */*, but cannot use the page that a browser was given.
    const bool is_markup_for_json_client = names_json && split_once(type, ';').first.ends_with("ml") &&
                                           !http::lists_media_type(request.head, type);
    if (is_markup_for_json_client ||
        (may_exclude && !type.empty() && !http::accepts_media_type(request.head, type))) {
      add(http::Name::accept, "accept");
    }
  }
  // CORS middleware adds its headers, and Vary: Origin, only for requests that have Origin.
  if (request.head.has(http::Name::origin) && get_field("access-control-allow-origin") != "*") {
    add(http::Name::origin, "origin");
  }
}

// A response whose Vary lacks a name may be the one for requests without that header.
void add_names_of_key(std::vector<std::string>& names, const Selector& other, const Selector& selector,
                      const Request& request) {
  // The stored response itself shows whether it suits these.
  constexpr http::Names checked_by_value{http::Name::accept, http::Name::accept_encoding, http::Name::origin};
  for (const http::Head* head : {&request.head, &request.withheld}) {
    for (const http::Field field : *head) {
      if (!checked_by_value.has(field.id) && contains_header(other.names(), field.name) &&
          !selector.selects(field, request)) {
        names.push_back(to_lower(field.name));
      }
    }
  }
}

}  // namespace

std::vector<std::string> find_implied_vary(const http::Head& response, const Request& request,
                                           const Selector& selector) {
  std::vector<std::string> names;
  if (selector.scope() == Selector::Scope::all_but_unkeyed) return names;
  add_unsatisfied_names(names, [&](std::string_view name) { return response.get(name); }, selector, request);
  // A response that is not public and states its language may have been negotiated.
  if (selector.scope() == Selector::Scope::credentials && !response.get("content-language").empty() &&
      is_unselected(make_field("accept-language"), selector, request)) {
    names.emplace_back("accept-language");
  }
  return names;
}

SelectorPtr find_narrower_selector(std::string_view stored_head, const Selector& selector,
                                   const Request& request, std::span<const Selector* const> key_selectors) {
  if (!request.head.has({http::Name::accept, http::Name::origin}) && key_selectors.size() < 2) return nullptr;
  std::vector<std::string> names;
  if (selector.scope() != Selector::Scope::all_but_unkeyed) {
    const auto get_field = [&](std::string_view name) { return find_stored_field(stored_head, name); };
    add_unsatisfied_names(names, get_field, selector, request);
  }
  for (const Selector* other : key_selectors) {
    if (other != &selector) add_names_of_key(names, *other, selector, request);
  }
  return names.empty() ? nullptr : selector.merge(Selector::Scope::none, std::move(names));
}

}  // namespace herdgate::policy
