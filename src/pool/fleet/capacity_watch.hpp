#pragma once

#include "pool/fleet/directory.hpp"
#include "pool/fleet/plan.hpp"
#include "postgres/opening.hpp"

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace copool::detail {

// Compares what the bases of a server could open with what it allows. For the keeper's thread.
class capacity_watch {
 public:
  void note_change() noexcept { most_by_server_.reset(); }
  // The warning, at most once for each server.
  [[nodiscard]] std::optional<std::string> check(const server_facts& server, const directory& bases,
                                                 const budget_caps& budgets);

 private:
  std::optional<std::map<std::string, std::size_t>> most_by_server_;
  std::set<std::string> warned_;
};

}  // namespace copool::detail
