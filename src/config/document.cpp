#include "config/document.hpp"

#include <copool/error.hpp>

#include <array>
#include <cerrno>
#include <fstream>
#include <string>

namespace copool::detail {
namespace {

constexpr std::size_t most_file_bytes = std::size_t{16} << 20;
// toml++ recurses for each part of a dotted key, and has no limit of its own.
constexpr std::size_t most_dots_in_line = 500;

[[noreturn]] void refuse_file(const std::string& place, const std::string& why) {
  throw error{errc::bad_config, place + ": " + why};
}

std::string read_text(const std::filesystem::path& file) {
  std::ifstream in{file, std::ios::binary};
  std::string text;
  std::array<char, 4096> block{};
  while (in.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), static_cast<std::size_t>(in.gcount()));
    if (text.size() > most_file_bytes) refuse_file(file, "is over the limit of 16 MiB");
  }
  if (!in.eof()) refuse_file(file, "can't be read: " + std::generic_category().message(errno));
  return text;
}

void limit_dots(const std::string& file, std::string_view text) {
  std::size_t line = 1;
  std::size_t dots = 0;
  for (const char each : text) {
    if (each == '\n') {
      ++line;
      dots = 0;
    } else if (each == '.' && ++dots > most_dots_in_line) {
      refuse_file(file + ':' + std::to_string(line), "is over the limit of 500 dots in a line");
    }
  }
}

// toml++ quotes what it saw, which may be part of a password.
std::string without_file_text(std::string description) {
  const auto mentions = [&](const char* words) {
    return description.find(words) != description.npos;
  };
  if (mentions(", saw ")) {
    description.erase(description.find(", saw "));
  } else if (mentions("'")) {
    const std::size_t first = description.find('\'');
    description.replace(first, description.rfind('\'') + 1 - first, "(text hidden)");
  }
  if (mentions("utf-8")) return "the file must be saved as UTF-8";
  for (const char* bare : {"parsing value", "decimal", "floating", "parsing boolean"}) {
    if (mentions(bare)) return description + "; text and times go in quotes, as in \"30s\"";
  }
  return description;
}

}  // namespace

toml::table read_document(const std::filesystem::path& file) {
  const std::string text = read_text(file);
  limit_dots(file, text);
  try {
    return toml::parse(text, file.string());
  } catch (const toml::parse_error& failure) {
    const toml::source_position at = failure.source().begin;
    refuse_file(file.string() + ':' + std::to_string(at.line) + ':' + std::to_string(at.column),
                without_file_text(std::string{failure.description()}));
  }
}

}  // namespace copool::detail
