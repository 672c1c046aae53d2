#include "http/accept.hpp"

namespace herdgate::http {
namespace {

enum class Specificity { no_match, any_type, any_subtype, exact, with_parameters };

struct RangeMatch {
  Specificity specificity = Specificity::no_match;
  bool is_acceptable = false;
};

bool has_media_parameter(std::string_view parameters, std::string_view name, std::string_view value) {
  bool is_found = false;
  const auto compare = [&](std::string_view parameter) {
    const auto [own_name, own_value] = split_once(parameter, '=');
    is_found = is_found || (iequals(own_name, name) && iequals(unquote(own_value), unquote(value)));
  };
  for_each_member(parameters, compare, ';');
  return is_found;
}

Specificity match_media_type(std::string_view range, std::string_view type) {
  if (range == "*/*") return Specificity::any_type;
  if (iequals(range, type)) return Specificity::exact;
  return range.ends_with("/*") && istarts_with(type, range.substr(0, range.size() - 1))
             ? Specificity::any_subtype
             : Specificity::no_match;
}

RangeMatch match_media_range(std::string_view member, std::string_view content_type) {
  const auto [range, range_parameters] = split_once(member, ';');
  const auto [type, type_parameters] = split_once(content_type, ';');
  RangeMatch match{match_media_type(trim(range), trim(type)), true};
  const auto apply = [&](std::string_view parameter) {
    const auto [name, value] = split_once(parameter, '=');
    if (iequals(name, "q")) {
      match.is_acceptable = value.find_first_not_of("0.") != std::string_view::npos;
    } else if (match.specificity >= Specificity::exact && !iequals(name, "charset")) {
      // Clients send a charset with types that define none, such as JSON.
      match.specificity = has_media_parameter(type_parameters, name, value) ? Specificity::with_parameters
                                                                            : Specificity::no_match;
    }
  };
  if (match.specificity != Specificity::no_match) for_each_member(range_parameters, apply, ';');
  return match.specificity == Specificity::no_match ? RangeMatch{} : match;
}

RangeMatch find_best_range(const Head& request, std::string_view content_type) {
  RangeMatch best;
  request.for_each_member(Name::accept, [&](std::string_view member) {
    const auto match = match_media_range(member, content_type);
    if (match.specificity > best.specificity) best = match;
  });
  return best;
}

}  // namespace

bool accepts_media_type(const Head& request, std::string_view content_type) {
  const auto accept = request.get(Name::accept);
  // Most API clients name exactly the type that they get.
  if (accept.empty() || request.get_single(Name::accept) == split_once(content_type, ';').first) return true;
  return find_best_range(request, content_type).is_acceptable;
}

bool may_exclude_media_types(const Head& request) {
  if (!request.has(Name::accept)) return false;
  const auto accept = request.get_single(Name::accept).value_or("");
  if (!accept.contains("*/*")) return true;
  for (auto tail = split_once(accept, '=').second; !tail.empty(); tail = split_once(tail, '=').second) {
    const auto end = tail.find_first_not_of("0.");
    if (end == std::string_view::npos || (end > 0 && !is_digit(tail[end]))) return true;  // A zero weight.
  }
  return false;
}

bool lists_media_type(const Head& request, std::string_view media_type) {
  const auto best = find_best_range(request, media_type);
  return best.is_acceptable && best.specificity >= Specificity::exact;
}

}  // namespace herdgate::http
