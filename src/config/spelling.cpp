#include "config/spelling.hpp"

#include "common/ascii.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

namespace copool::detail {
namespace {

// Short enough to compare quickly, and in one case.
std::string comparable(std::string_view word) { return in_lower_case(word.substr(0, 64)); }

std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replacing = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replacing, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest(std::string_view written, const spellings& valid) {
  const std::string wrong = comparable(written);
  return std::ranges::min(valid, {}, [&](std::string_view candidate) {
    const std::string right = comparable(candidate);
    const std::size_t edits = edits_between(wrong, right);
    // A whole word added or left out is one slip: max_size means size, not min_size.
    const bool nested = std::min(wrong.size(), right.size()) >= 3 &&
                        (wrong.find(right) != wrong.npos || right.find(wrong) != right.npos);
    return std::pair{nested ? std::min<std::size_t>(edits, 1) : edits, edits};
  });
}

}  // namespace copool::detail
