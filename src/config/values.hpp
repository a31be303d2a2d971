#pragma once

// Each function reads one kind of value, or refuses the entry without repeating its text.

#include "config/section.hpp"

#include <copool/config_file.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace copool::detail {

[[nodiscard]] std::size_t read_count(const file_entry& entry, bool may_be_unlimited = false);
[[nodiscard]] bool read_flag(const file_entry& entry);
[[nodiscard]] std::string read_string(const file_entry& entry);
[[nodiscard]] std::vector<std::string> read_strings(const file_entry& entry);
// The index of the word in `words`.
[[nodiscard]] std::size_t read_word(const file_entry& entry,
                                    std::span<const std::string_view> words);
// A string, a number or a boolean, as the server reads it.
[[nodiscard]] std::string read_server_setting(const file_entry& entry);
// A string, or { env = "NAME" }.
[[nodiscard]] std::string read_secret(const file_entry& entry, missing_secret missing);

}  // namespace copool::detail
