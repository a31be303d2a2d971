#pragma once

#include <cstdint>
#include <functional>

namespace cost {

struct reading {
  std::uint64_t allocations = 0;
  std::uint64_t system_calls = 0;

  bool operator==(const reading&) const = default;
  reading operator-(const reading& earlier) const {
    return {allocations - earlier.allocations, system_calls - earlier.system_calls};
  }
};

// Runs `work` on a new thread, whose allocations and system calls are counted.
void run_metered(const std::function<void()>& work);

// On that thread: its totals so far. Costs neither.
[[nodiscard]] reading read_meters();

}  // namespace cost
