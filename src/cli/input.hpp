#pragma once

// These throw std::runtime_error with the cause alone, since a URL may hold a password.

#include <chrono>
#include <string>

namespace copool::cli {

[[nodiscard]] std::string read_file(const std::string& path);
[[nodiscard]] std::string read_file_or_url(const std::string& source, std::chrono::seconds timeout);

}  // namespace copool::cli
