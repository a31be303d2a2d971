#include "cli/output.hpp"

#include <iostream>

namespace copool::cli {

void print_line(std::string_view line) { std::cout << readable(line) << '\n'; }

void print_json(const json& value) {
  std::cout << value.dump(2, ' ', true, json::error_handler_t::replace) << '\n';
}

}  // namespace copool::cli
