#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/program.hpp"

namespace bench {

inline constexpr std::chrono::sys_days postgres_epoch = std::chrono::year{2000} / 1 / 1;

/// A row of the table `mixed`, which workloads/bulk.py fills.
struct mixed_row {
  std::int64_t id;
  std::int32_t quantity;
  double price;
  bool active;
  std::chrono::sys_time<std::chrono::microseconds> created;
  std::string name;
  std::optional<std::string> note;
};

inline void check_mixed_rows(const std::vector<mixed_row>& rows, std::size_t count) {
  check(rows.size() == count, "wrong number of rows");
  for (const auto& row : rows) {
    const auto digits = std::to_string(row.id);
    check(row.quantity == row.id % 1000 && row.price == static_cast<double>(row.id) / 4 &&
              row.active == (row.id % 2 == 0) &&
              row.created == postgres_epoch + std::chrono::seconds{row.id} &&
              row.name == "item " + digits &&
              (row.id % 10 == 0 ? row.note == "a note about item " + digits : !row.note),
          "wrong row");
  }
}

}  // namespace bench
