#pragma once

#include "cli/examination.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace copool::cli {

struct verdict {
  std::string_view name;
  std::string_view summary;
  int exit_code;
  std::vector<std::string> reasons;
  std::vector<std::string> actions;
};

[[nodiscard]] verdict judge(const symptoms& found);

}  // namespace copool::cli
