#pragma once

// These need the target copool::config. See docs/config-file.md.

#include <copool/config.hpp>
#include <copool/error.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace copool {

/// What becomes of a secret whose environment variable isn't set.
enum class missing_secret : unsigned char {
  refuse,
  leave_empty,  ///< For checking a file away from where it is used, not for making a pool.
};

/// Reads a TOML file, with the overrides of `environment` unless that is empty, and validates it.
/// Throws `errc::bad_config` with the file and the line. To reload, pass the result to
/// `pool::reconfigure`.
[[nodiscard]] pool_config load_config(const std::filesystem::path& file,
                                      std::string_view environment = {},
                                      missing_secret missing = missing_secret::refuse);

/// Every value that a file can set, as TOML, with "(hidden)" for whatever may be a secret.
[[nodiscard]] std::string describe(const pool_config& config);

}  // namespace copool
