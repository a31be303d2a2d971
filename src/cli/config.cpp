#include "cli/commands.hpp"
#include "cli/output.hpp"

#include <copool/config_file.hpp>

namespace copool::cli {

int run_config(const config_flags& flags) {
  const auto missing = flags.skip_secrets ? missing_secret::leave_empty : missing_secret::refuse;
  std::istringstream lines{describe(load_config(flags.file, flags.environment, missing))};
  for (std::string line; std::getline(lines, line);) print_line(line);
  return 0;
}

}  // namespace copool::cli
