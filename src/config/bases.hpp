#pragma once

#include "config/section.hpp"

#include <copool/config_file.hpp>

namespace copool::detail {

// The keys that [defaults] may have. A base has "conninfo", "replicas" and "new" too.
[[nodiscard]] const spellings& default_keys();

// Reads the keys that are there, and requires none.
[[nodiscard]] base_config read_base(std::string_view name, const file_section& keys,
                                    missing_secret missing);

}  // namespace copool::detail
