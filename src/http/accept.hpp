// The Accept header (RFC 9110 section 12.5.1).
#pragma once

#include <string_view>

#include "http/head.hpp"

namespace herdgate::http {

// Whether the most specific media range that matches `content_type` has a weight above zero. A request
// without Accept takes any type.
bool accepts_media_type(const Head& request, std::string_view content_type);

// A quick test: if false, `accepts_media_type` is true for every type.
bool may_exclude_media_types(const Head& request);

// Whether Accept names `media_type` itself, with a weight above zero.
bool lists_media_type(const Head& request, std::string_view media_type);

}  // namespace herdgate::http
