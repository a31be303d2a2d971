// The faults of the process that the pool lives in.

#include "faults/child.hpp"
#include "faults/resources.hpp"
#include "faults/scenarios.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <future>
#include <numeric>
#include <thread>

namespace {

// While it lives, the process can open only this many more descriptors.
class descriptor_shortage {
 public:
  explicit descriptor_shortage(int left) {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    int limit = 0;
    while (::fcntl(limit, F_GETFD) >= 0 || left-- > 0) ++limit;
    const rlimit lowered{static_cast<rlim_t>(limit), before_.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &lowered);
  }
  descriptor_shortage(const descriptor_shortage&) = delete;
  descriptor_shortage& operator=(const descriptor_shortage&) = delete;
  ~descriptor_shortage() { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

// While it lives, no thread can start, since none can have its stack.
class thread_shortage {
 public:
  thread_shortage() {
    ::pthread_getattr_default_np(&defaults_);
    ::pthread_attr_getstacksize(&defaults_, &before_);
    use_stacks_of(std::size_t{1} << 60U);
  }
  thread_shortage(const thread_shortage&) = delete;
  thread_shortage& operator=(const thread_shortage&) = delete;
  ~thread_shortage() {
    use_stacks_of(before_);
    ::pthread_attr_destroy(&defaults_);
  }

 private:
  void use_stacks_of(std::size_t size) {
    ::pthread_attr_setstacksize(&defaults_, size);
    ::pthread_setattr_default_np(&defaults_);
  }

  pthread_attr_t defaults_{};
  std::size_t before_ = 0;
};

// For the rest of this process's life, as a container's profile does.
void refuse_system_call(std::uint32_t number, std::uint32_t error) {
  std::array<sock_filter, 4> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, number},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | error},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{rules.size(), rules.data()};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    throw std::system_error{errno, std::generic_category(), "seccomp"};
  }
}

task run_every_scenario(std::optional<copool::pool>& pool) {
  for (const faults::scenario& each : faults::scenarios()) {
    faults::caller self{pool, 0};
    co_await each.run(self);
  }
}

// Throws unless the test's pool serves every operation, and its timers fire.
void exercise_on_new_loop(support::fixture& test) {
  const auto time_out = [&]() -> task {
    const auto held = co_await test.pool->acquire("db");
    const copool::error late = co_await failure_of(test.pool->acquire("db", {.timeout = 10ms}));
    if (late.code() != errc::acquire_timeout) throw copool::error{late};
  };
  asio::io_context loop;
  support::run(loop, run_every_scenario(test.pool));
  support::run(loop, time_out());
}

}  // namespace

// UndefinedBehaviorSanitizer needs descriptors of its own to check a virtual call.
#ifndef __SANITIZE_ADDRESS__
POOL_TEST("with no descriptors left open connections work and a connect says why it fails") {
  base.size = 2;
  for (const int left : {0, 1}) {
    start();
    auto conn = co_await pool->acquire("db");
    co_await conn.query("SELECT 1");
    std::optional<descriptor_shortage> shortage{left};
    auto patient = spawn(pool->acquire("db"));
    UNTIL(stats().errors > 1);
    const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 1ms}));
    CHECK_THAT(failure.what(), Contains("Too many open files"));
    CHECK_VALUE(conn.query("SELECT 2"), 2);
    shortage.reset();
    UNTIL(patient.done());
    CHECK_VALUE((*patient)->query("SELECT 3"), 3);
  }
}

POOL_TEST("a pool that lacks descriptors to start with throws and keeps none") {
  co_await support::sleep(1ms);  // The loop opens its own.
  const std::ptrdiff_t descriptors = faults::open_descriptors();
  for (int left = 0; !pool; ++left) {
    CAPTURE(left);
    CHECK(faults::open_descriptors() == descriptors);
    try {
      const descriptor_shortage shortage{left};
      start();
    } catch (const std::system_error& failure) {
      CHECK_THAT(failure.what(), Contains("Too many open files"));
    }
  }
  co_await expect_full_capacity();
}
#endif

// The sanitizers end a process that can't start a thread, or that starts one after a fork.
#ifndef SANITIZED
POOL_TEST("a moment without threads to spare loses no slot") {
  start();
  {
    const thread_shortage shortage;
    REQUIRE_THROWS_AS(std::jthread{[] {}}, std::system_error);
    static_cast<void>(co_await pool->acquire<copool::nothrow>("db", {.timeout = 50ms}));
  }
  co_await expect_full_capacity();
}

POOL_TEST("a forked child makes a pool of its own while the parent's is busy") {
  const faults::ledger table{db};
  base.size = 2;
  start();
  auto conn = co_await pool->acquire("db");
  auto rows = co_await conn.stream("SELECT generate_series(1, 20000)");
  {
    const std::jthread busy{[&](const std::stop_token& stop) {
      support::run_on_threads(2, 3, [&](int number) -> task {
        while (!stop.stop_requested()) co_await pool->shared("db").read("SELECT $1", number);
      });
    }};
    for (int round = 0; round < 3; ++round) {
      CHECK(faults::status_of_child([&] {
              asio::io_context own;
              support::job<copool::result> inherited{own, pool->shared("db").read("SELECT 1")};
              own.run();
              rows = {};
              conn.release();
              base.size = 1;
              start();
              exercise_on_new_loop(*this);
              pool.reset();
              return inherited->code() == errc::pool_closed;
            }) == 0);
    }
  }
  int streamed = 0;
  while (co_await rows.next()) ++streamed;
  CHECK(streamed == 20'000);
  CHECK(stats().closed == 0);
}
#endif

POOL_TEST("where a seccomp filter refuses io_uring the pool works on Asio's timers") {
  const faults::ledger table{db};
  for (const int call : {SYS_io_uring_setup, SYS_io_uring_enter}) {
    CAPTURE(call);
    CHECK(faults::status_of_child([&] {
            refuse_system_call(static_cast<std::uint32_t>(call), EPERM);
            start();
            exercise_on_new_loop(*this);
            return pool->timers() == copool::timer_source::asio;
          }) == 0);
  }
  co_return;
}

POOL_TEST("a stalled on_event holds up no connect or time-out and one that throws hears more") {
  const faults::ledger table{db};
  std::promise<void> unstall;
  config.on_event = [&, stall = unstall.get_future().share()](const copool::event& happened) {
    events.add(happened);
    stall.wait();
    throw happened.kind;
  };
  start_behind_proxy();
  wire->admit(support::proxy::admission::refuse);
  UNTIL(!pool->try_acquire("db") && events.count(event_kind::connect_failed) == 1);
  wire->admit(support::proxy::admission::forward);
  CHECK_NOTHROW(exercise_on_new_loop(*this));
  CHECK(events.count(event_kind::open_transaction) == 0);
  unstall.set_value();
  UNTIL(events.count(event_kind::open_transaction) == 1);
}

POOL_TEST("threads that come and go leave no memory or descriptor or connection behind") {
  base.size = 2;
  const auto heard = std::make_shared<std::atomic<int>>(0);
  config.on_event = [heard](const copool::event& happened) {
    if (happened.kind == event_kind::open_transaction) ++*heard;
  };
  start();
  co_await use_at_once(2);
  const auto visit = [&](int number) -> task {
    co_await pool->shared("db").read("SELECT $1", number);
    auto conn = co_await pool->acquire("db");
    co_await conn.query("BEGIN");  // Its return raises an event from this thread.
  };
  const auto come_and_go = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      support::run_on_threads(4, 2, visit);
      support::block_until([&] { return *heard == 8; });  // A backlog of events would take heap.
      *heard = 0;
    }
  };
  come_and_go(50);
  const std::ptrdiff_t descriptors = faults::open_descriptors();
  const std::size_t heap = faults::heap_bytes();
  come_and_go(200);
  UNTIL(faults::open_descriptors() <= descriptors);
  CHECK(faults::heap_bytes() < heap + 100'000);
  co_await expect_full_capacity();
}

POOL_TEST("pool and loop and lease and transaction and stream can go in any order") {
  const faults::ledger table{db};
  std::optional<asio::io_context> loop;
  copool::lease conn;
  copool::transaction open;
  copool::row_stream rows;
  const auto set_up = [&]() -> task {
    conn = co_await pool->acquire("db");
    open = co_await conn.begin();
    rows = co_await open.stream("INSERT INTO item SELECT generate_series(1, 3) RETURNING id");
    co_await rows.next();
  };
  const std::array<std::function<void()>, 5> endings{[&] { pool.reset(); }, [&] { loop.reset(); },
                                                     [&] { conn = {}; }, [&] { open = {}; },
                                                     [&] { rows = {}; }};
  co_await support::sleep(1ms);  // The test's own loop opens its descriptors.
  const std::ptrdiff_t descriptors = faults::open_descriptors();
  std::array<std::size_t, endings.size()> order{};
  std::iota(order.begin(), order.end(), 0);
  do {
    start();
    support::run(loop.emplace(), set_up());
    asio::co_spawn(*loop, pool->acquire("db"), asio::detached);
    asio::co_spawn(*loop, pool->shared("db").read("SELECT 1"), asio::detached);
    loop->restart();
    support::block_until([&] { return loop->poll(), stats().waiting == 2; });
    for (const std::size_t each : order) endings.at(each)();
  } while (std::ranges::next_permutation(order).found);
  UNTIL(db.backends() == 0 && faults::open_descriptors() == descriptors);
  CHECK(count("item") == 0);
}
