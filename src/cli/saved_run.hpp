#pragma once

#include "cli/metrics.hpp"
#include "cli/server.hpp"

#include <cstddef>
#include <map>
#include <string>

namespace copool::cli {

// The counters of an earlier run. It holds no statement's text.
struct saved_run {
  std::string taken_at;
  std::size_t connections = 0;
  std::map<std::string, base_totals> bases;
  std::map<std::string, statement_totals> statements;
};

// Both throw std::runtime_error.

[[nodiscard]] saved_run load_run(const std::string& path);
// Replaces the file whole, and only if it is empty or a saved run.
void save_run(const std::string& path, const server_facts& server, const pool_metrics& metrics);

}  // namespace copool::cli
