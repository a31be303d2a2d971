// SOCI's pool. It lends an index and never looks at the session, so none is opened.

// Not soci.h, which needs Boost.
#include <soci/connection-pool.h>

#include "harness/measure.hpp"

namespace {

// lease() is SOCI's faster way in: try_lease() with a time-out reads the clock.
bench::figures lease(const bench::options& given) {
  soci::connection_pool pool{given.count("connections")};
  return bench::measure_threads(given, [&](bench::worker& self) {
    while (self.running()) {
      pool.give_back(pool.lease());
      self.count();
    }
  });
}

}  // namespace

int main(int argc, char** argv) { return bench::run_program(argc, argv, {{"lease", lease}}); }
