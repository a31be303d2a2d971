#pragma once

#include "support/database.hpp"

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace soak {

enum class fate : char { acknowledged = 1, refused, unknown, nothing_to_store };

// What the callers were told, and what has gone wrong. Any thread may write to it.
class audit {
 public:
  audit();

  std::int64_t new_transfer() { return transfers_++; }
  void note(std::int64_t transfer, fate told);
  // Prints the complaint, and fails the soak.
  void require(bool holds, const std::string& complaint);

  // Holds what was noted against the server's tables, and prints the totals.
  void reconcile(support::observer& admin);
  [[nodiscard]] bool passed() const { return complaints_ == 0; }

 private:
  // A byte for each transfer. In memory, it would hide a leak.
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> fates_;
  std::atomic<std::int64_t> transfers_{0};
  std::atomic<int> complaints_{0};
};

}  // namespace soak
