#pragma once

#include "config/toml.hpp"

#include <filesystem>

namespace copool::detail {

// Throws errc::bad_config, with no text from the file in it.
[[nodiscard]] toml::table read_document(const std::filesystem::path& file);

}  // namespace copool::detail
