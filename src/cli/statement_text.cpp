#include "cli/statement_text.hpp"

#include <algorithm>
#include <regex>

namespace copool::cli {

std::string without_values(std::string_view statement) {
  // Names, parameters and operators. A value would start with a quote, a digit or a dollar tag.
  static const std::regex data_statement{
      R"((select|insert|update|delete|merge|with|values|table|call)\b)"
      R"(([a-z_]\w*|"\w+"|\$\d+|-(?!-)|/(?!\*)|[\s.,()\[\]*+<>=!:%|&@#?~^])*)",
      std::regex::icase};
  // In other statements, a bare word can be a value.
  static const std::regex other_statement{"[a-z]*", std::regex::icase};
  static const std::regex blanks{R"(\s+)"};

  statement.remove_prefix(std::min(statement.find_first_not_of(" \t\r\n"), statement.size()));
  const std::string start{statement.substr(0, 160)};
  std::smatch safe;
  constexpr auto from_the_start = std::regex_constants::match_continuous;
  if (!std::regex_search(start, safe, data_statement, from_the_start)) {
    std::regex_search(start, safe, other_statement, from_the_start);
  }
  std::string shown = std::regex_replace(safe.str(), blanks, " ");
  if (shown.ends_with(' ')) shown.pop_back();
  if (statement.find_first_not_of("; \t\r\n", safe.str().size()) == statement.npos) return shown;
  return shown.empty() ? "..." : shown + " ...";
}

}  // namespace copool::cli
