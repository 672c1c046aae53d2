// Why a request is or is not served from the cache, and which settings would change that.
#pragma once

#include <string>
#include <vector>

#include "admin/explain_report.hpp"

namespace herdgate::admin {

struct Advice {
  std::string summary;
  std::vector<std::string> reasons;   // Sentences.
  std::vector<std::string> settings;  // Lines of YAML for the route.
  std::vector<std::string> cautions;
};

Advice build_advice(const KeyReport& report, TimePoint now);

// Quotes `text` as a YAML scalar.
std::string quote_yaml(std::string_view text);

}  // namespace herdgate::admin
