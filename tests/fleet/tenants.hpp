#pragma once

#include "support/fixture.hpp"

#include <string>
#include <utility>

namespace fleet {

// A base on the test's own database. Its connections show its name.
inline copool::base_config tenant(const support::database& db, std::string name, std::size_t size,
                                  std::string budget = {}) {
  return {.name = std::move(name),
          .conninfo = db.conninfo(),
          .size = size,
          .max_overflow = 0,
          .acquire_timeout = 60s,
          .budget = std::move(budget)};
}

template <std::invocable Call>
copool::error error_of(Call call) {
  try {
    call();
  } catch (const copool::error& failure) {
    return failure;
  }
  return {{}, "it succeeded"};
}

}  // namespace fleet
