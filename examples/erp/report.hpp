#pragma once

#include <copool/copool.hpp>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

namespace erp {

/// Prints a table with a column for each base.
inline void print_stats(copool::pool& pool, const std::vector<copool::base_config>& bases) {
  std::vector<copool::base_stats> columns;
  std::cout << '\n' << std::setw(16) << "";
  for (const auto& base : bases) {
    std::cout << std::setw(12) << base.name;
    columns.push_back(pool.stats(base.name));
  }
  const auto row = [&](const char* name, auto field) {
    std::cout << '\n' << std::left << std::setw(16) << name << std::right;
    for (const auto& stats : columns) std::cout << std::setw(12) << stats.*field;
  };
  using stats = copool::base_stats;
  row("limit", &stats::limit);
  row("open", &stats::open);
  row("idle", &stats::idle);
  row("in_use", &stats::in_use);
  row("waiting", &stats::waiting);
  row("peak", &stats::peak);
  row("overflow_now", &stats::overflow_now);
  row("overflow_total", &stats::overflow_total);
  row("created", &stats::created);
  row("closed", &stats::closed);
  row("timeouts", &stats::timeouts);
  row("errors", &stats::errors);
  std::cout << "\n\n";
}

}  // namespace erp
