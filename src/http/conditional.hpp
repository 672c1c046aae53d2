// Validators and ranges: which part of a full response one client gets (RFC 9110 sections 13 and 14).
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "http/client_stream.hpp"

namespace herdgate::http {

struct ContentSelection {
  enum class Kind { full, not_modified, partial, unsatisfiable };

  Kind kind = Kind::full;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// Other range units are used by APIs for pagination.
bool has_byte_range(const Head& request);

// Selects the full content for several ranges, a malformed range or an unknown `length`.
ContentSelection select_content(const Head& request, const Head& response,
                                std::optional<std::uint64_t> length, WallTime now);

// Turns `head`, whose `fields` are the full response's, into that of a 304, 206 or 416. `length` is the full
// body's. `content_range` receives the text that `head` then refers to.
void apply_selection(ResponseHead& head, const ContentSelection& selection, std::uint64_t length,
                     std::string& content_range);

bool has_validator(const Head& response);
// Adds the conditions that revalidate `stored`.
void add_conditions(Head& request, const Head& stored);
// Whether a 304 validates `stored` (RFC 9111 section 4.3.4).
bool validates_stored_response(const Head& not_modified, const Head& stored);
// Updates `stored` from a 304 (RFC 9111 section 3.2).
void update_stored_headers(Head& stored, const Head& not_modified);

}  // namespace herdgate::http
