#include "policy/client_content.hpp"

#include "policy/cacheability.hpp"

namespace herdgate::policy {

bool requests_range(const http::Head& request, unsigned status) {
  return status == 200 && request.method == "GET" && http::has_byte_range(request);
}

bool is_full_range(const http::Head& request) {
  return request.get(http::Name::range) == "bytes=0-";
}

std::optional<http::ContentSelection> select_client_content(const http::Head& request,
                                                            const http::Head& response,
                                                            std::optional<std::uint64_t> length,
                                                            bool can_slice, WallTime now) {
  using Kind = http::ContentSelection::Kind;
  const auto selection = http::select_content(request, response, can_slice ? length : std::nullopt, now);
  const bool lacks_range =
      !can_slice && selection.kind == Kind::full && requests_range(request, response.status);
  // Origins that compress on the fly serve ranges of the unencoded bytes, and their clients expect those.
  const bool slices_encoded_body =
      (selection.kind == Kind::partial || selection.kind == Kind::unsatisfiable) &&
      response.has(http::Name::content_encoding) && !is_full_range(request);
  return lacks_range || slices_encoded_body ? std::nullopt : std::optional{selection};
}

bool may_accept_only_partial(const Request& request, unsigned status) {
  return request.is_partial() && status / 100 == 4 && status != 429;
}

bool is_response_cacheable(const Request& request, http::Head response, const Timing& timing) {
  // A 304 may omit the headers that made the response private, so it must state its own Cache-Control.
  if (response.status == 304 && !response.has(http::Name::cache_control)) return false;
  if (response.status == 304 || response.status == 206) response.status = 200;
  return classify_response(request, response, timing).response_class == ResponseClass::shareable;
}

}  // namespace herdgate::policy
