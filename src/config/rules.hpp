// Rules that span settings: derived defaults and invalid combinations.
#pragma once

#include <cstddef>
#include <optional>

#include "config/reader.hpp"
#include "config/settings.hpp"

namespace herdgate::config {

// `root` is what `settings` were read from.
void apply_rules(Settings& settings, const Node& root, std::optional<std::size_t> memory_limit,
                 Reader& reader);

}  // namespace herdgate::config
