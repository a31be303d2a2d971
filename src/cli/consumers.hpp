#pragma once

#include "cli/examination.hpp"

#include <cstddef>
#include <map>
#include <string>
#include <vector>

// Which of the configured pools each of the server's connections belongs to.

namespace copool::cli {

// Where a conninfo says that its server is. One that says `elsewhere` may use another name for it.
enum class pool_location : unsigned char { here, unknown, elsewhere };

// A base or a replica of the configuration.
struct known_pool {
  std::string name;
  const base_config* base;
  std::string budget;
  std::string application{};
  // Empty where the conninfo doesn't say, and then any fits.
  std::string database{};
  std::string user{};
  pool_location location = pool_location::unknown;
  // Pools that one connection could belong to have the same.
  std::size_t group = 0;

  [[nodiscard]] bool fits(const session& each) const {
    return application == each.application && (database.empty() || database == each.database) &&
           (user.empty() || user == each.user);
  }
  [[nodiscard]] std::size_t most() const {
    return base->max_overflow == unlimited ? unlimited : base->size + base->max_overflow;
  }
};

// One pool, or several whose connections can't be told apart.
struct pool_group {
  std::vector<known_pool> members;
  std::size_t open = 0;
  std::size_t busy = 0;
};

struct consumers {
  // Those that have connections here, or whose conninfo may lead here.
  std::vector<known_pool> pools;
  // The same pools.
  std::map<std::size_t, pool_group> groups;
  std::size_t pools_elsewhere = 0;
  std::map<std::string, std::size_t> unknown;
};

[[nodiscard]] consumers find_consumers(const evidence& seen);

}  // namespace copool::cli
