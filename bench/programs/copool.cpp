// copool's side of the workloads that send no statement.

#include <string>

#include "harness/copool_setup.hpp"
#include "harness/lease_loops.hpp"

namespace {

using bench::figures;
using bench::options;
using bench::worker;

figures acquire(const options& given) {
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  return bench::acquire_and_release(given, [&] { return pool.acquire(base); });
}

figures acquire_by_name(const options& given) {
  copool::pool pool{bench::pool_config(given)};
  const std::string name = bench::base_name;
  return bench::acquire_and_release(given, [&] { return pool.acquire(name); });
}

figures acquire_with_options(const options& given) {
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  const std::string session = "0f8fad5b-d9cb-469f-a165-70867728950e";
  return bench::acquire_and_release(
      given, [&] { return pool.acquire(base, {.label = "checkout", .session = session}); });
}

figures try_acquire(const options& given) {
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  bench::open_all(pool);
  return bench::measure_threads(given, [&](worker& self) {
    while (self.running()) {
      if (pool.try_acquire(base)) self.count();
    }
  });
}

figures hold_across_yield(const options& given) {
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  return bench::hold_across_yield(given, [&] { return pool.acquire(base); });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv,
                            {{"acquire", acquire},
                             {"acquire_by_name", acquire_by_name},
                             {"acquire_with_options", acquire_with_options},
                             {"try_acquire", try_acquire},
                             {"hold_across_yield", ::hold_across_yield}});
}
