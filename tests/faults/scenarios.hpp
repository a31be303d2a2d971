#pragma once

#include "support/fixture.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

// Every operation of the library in a short use of it, for the tests that interrupt each use at
// every point.
namespace faults {

// What one run of a scenario works with.
struct caller {
  std::optional<copool::pool>& maybe_pool;
  int id;
  // It outlasts the run, so that a test can go on with it.
  copool::lease conn{};

  // Throws `pool_closed` once it is destroyed.
  [[nodiscard]] copool::pool& pool() const;
  task acquire();
};

struct scenario {
  const char* name;
  // Throws std::logic_error at a wrong result. Only its last operation commits.
  task (*run)(caller&);
  // How many rows of the caller's id it stores in `item`, if it succeeds.
  int rows;
  int callers = 1;
};

std::span<const scenario> scenarios();

// What callers were told, to be held against what the server stored.
class ledger {
 public:
  // Creates the table `item`.
  explicit ledger(support::database& db);

  int new_id() { return ++last_id_; }
  void note(int id, int rows, std::error_code outcome, std::string circumstances);
  // Once no backend is left that could still commit.
  void audit();

 private:
  struct entry {
    int id;
    int rows;
    std::error_code outcome;
    std::string circumstances;
  };

  support::database& db_;
  int last_id_ = 0;
  std::vector<entry> entries_;
};

}  // namespace faults
