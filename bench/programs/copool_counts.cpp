// Counts the allocations and locks of the fast path. It is a program of its own because it stands
// in for functions of glibc, which would slow the timed workloads.

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <stdexcept>

#include "harness/copool_setup.hpp"

namespace {

struct counts {
  std::uint64_t allocations = 0;
  std::uint64_t locks = 0;
};
thread_local counts counted;

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// operator new ends in the first, and Asio's frames in the second.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
extern "C" void* malloc(std::size_t size) noexcept {
  static const auto next = original<void*(std::size_t)>("malloc");
  ++counted.allocations;
  return next(size);
}

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  static const auto next = original<void*(std::size_t, std::size_t)>("aligned_alloc");
  ++counted.allocations;
  return next(alignment, size);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  static const auto next = original<int(pthread_mutex_t*)>("pthread_mutex_lock");
  ++counted.locks;
  return next(mutex);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace {

constexpr int warm_up = 1000;
constexpr int repeats = 1'000'000;

bench::figures per_operation() {
  return {{"allocations/op", static_cast<double>(counted.allocations) / repeats},
          {"locks/op", static_cast<double>(counted.locks) / repeats}};
}

void prepare(copool::pool& pool) {
  bench::open_all(pool);
  // Connecting does both, so this shows that a count of zero means something.
  if (counted.allocations == 0 || counted.locks == 0) throw std::runtime_error("nothing counts");
}

bench::figures acquire(const bench::options& given) {
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  prepare(pool);
  bench::figures measured;
  const auto loop = [&]() -> asio::awaitable<void> {
    for (int i = -warm_up; i < repeats; ++i) {
      if (i == 0) counted = {};
      const auto lease = co_await pool.acquire(base);
    }
    measured = per_operation();
  };
  asio::io_context io;
  asio::co_spawn(io, loop(), bench::rethrow);
  io.run();
  return measured;
}

bench::figures try_acquire(const bench::options& given) {
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  prepare(pool);
  for (int i = -warm_up; i < repeats; ++i) {
    if (i == 0) counted = {};
    if (!pool.try_acquire(base)) throw std::runtime_error("no free connection");
  }
  return per_operation();
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"acquire", acquire}, {"try_acquire", try_acquire}});
}
