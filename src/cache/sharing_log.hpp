// Tells the operator, once for each header, why responses are not shared as widely as expected.
#pragma once

#include <string>

#include "cache/context.hpp"
#include "policy/cacheability.hpp"

namespace herdgate::cache {

// Counts a miss that the request header `header` caused. `selector` is the response's, if it has one.
void record_split(WorkerContext& context, const policy::Request& request, const std::string& header,
                  const policy::Selector* selector);

// Reports an issued credential, and a Vary that overrules `key.ignore_headers`.
void log_response_headers(const policy::Request& request, const http::Head& response,
                          const policy::Cacheability& cacheability);

}  // namespace herdgate::cache
