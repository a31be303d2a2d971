#pragma once

#include "common/descriptor.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

namespace copool::testing {

// Passes on what a system call returned, unless it failed.
inline int checked(int returned, const char* call) {
  if (returned < 0) throw std::system_error{errno, std::generic_category(), call};
  return returned;
}

using detail::descriptor;

inline std::string read_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream{file}.rdbuf();
  return text.str();
}

inline void append_to_file(const std::filesystem::path& file, const std::string& text) {
  if (!(std::ofstream{file, std::ios::app} << text << std::flush))
    throw std::system_error{errno, std::generic_category(), "can't write " + file.string()};
}

}  // namespace copool::testing
