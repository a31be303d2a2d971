#include "support/fixture.hpp"

#include <copool/adapter.hpp>
#include <copool/async.hpp>

#if __has_include(<asio/deferred.hpp>)
#include <asio/deferred.hpp>
using asio::deferred;
#else
#include <asio/experimental/deferred.hpp>
using asio::experimental::deferred;
#endif

#include <atomic>
#include <coroutine>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

namespace {

// A coroutine type that knows nothing of Asio.
class foreign_task {
 public:
  struct promise_type {
    foreign_task get_return_object() { return foreign_task{handle::from_promise(*this)}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    [[noreturn]] static void unhandled_exception() { std::terminate(); }
  };
  using handle = std::coroutine_handle<promise_type>;

  explicit foreign_task(handle started) : coroutine_{started} {}
  foreign_task(foreign_task&& other) noexcept : coroutine_{std::exchange(other.coroutine_, {})} {}
  foreign_task& operator=(foreign_task&&) = delete;
  ~foreign_task() {
    if (coroutine_) coroutine_.destroy();
  }

  [[nodiscard]] bool done() const { return coroutine_.done(); }

 private:
  handle coroutine_;
};

// Its jobs run on the test's thread, while the test waits for something.
class foreign_loop {
  using queue = std::pair<std::mutex, std::deque<std::function<void()>>>;
  std::shared_ptr<queue> jobs_ = std::make_shared<queue>();

 public:
  explicit foreign_loop(copool::pool& pool)
      : adapt{pool, [shared = jobs_](std::function<void()> job) {
                const std::scoped_lock lock{shared->first};
                shared->second.push_back(std::move(job));
              }} {}

  const copool::adapter adapt;

  void run_until(const std::function<bool()>& condition) const {
    support::block_until([&] {
      std::unique_lock lock{jobs_->first};
      const auto due = std::exchange(jobs_->second, {});
      lock.unlock();
      for (const auto& job : due) job();
      return condition();
    });
  }
};

foreign_task insert_and_fail(const copool::adapter& adapt, copool::pool& pool) {
  const std::thread::id home = std::this_thread::get_id();
  copool::lease conn = co_await adapt(pool.acquire("db"));
  copool::transaction open = co_await adapt(conn.begin());
  co_await adapt(open.query("INSERT INTO item VALUES ($1)", 7));
  co_await adapt(open.commit());
  const auto failed = co_await adapt(conn.query<copool::nothrow>("SELECT 1 / 0"));
  CHECK(failed.error().sqlstate() == "22012");
  std::error_code thrown;
  try {
    co_await adapt(pool.acquire("none"));
  } catch (const copool::error& failure) {
    thrown = failure.code();
  }
  CHECK(thrown == errc::unknown_base);
  CHECK(std::this_thread::get_id() == home);
}

foreign_task acquire_into(copool::lease& conn, const copool::adapter& adapt, copool::pool& pool) {
  conn = co_await adapt(pool.acquire("db"));
}

foreign_task sleep_on_server(const copool::adapter& adapt, copool::pool& pool, std::stop_token stop,
                             std::error_code& outcome) {
  copool::lease conn = co_await adapt(pool.acquire("db"));
  const auto slept = co_await adapt(conn.query<copool::nothrow>("SELECT pg_sleep(600)"), stop);
  outcome = slept.code();
}

}  // namespace

TEST_CASE("any coroutine can await operations, and resumes on its own scheduler") {
  support::fixture test;
  test.db->run("CREATE TABLE item (id int)");
  test.start();
  const foreign_loop loop{*test.pool};
  const foreign_task work = insert_and_fail(loop.adapt, *test.pool);
  loop.run_until([&] { return work.done(); });
  CHECK(test.count("item WHERE id = 7") == 1);
}

TEST_CASE("an adapted operation that has nothing to wait for leaves its coroutine running") {
  support::fixture test;
  test.base.ping_after = 1h;
  test.start();
  support::run(test.io, test.expect_full_capacity());
  support::block_until([&] { return test.stats().idle == 1; });
  const foreign_loop loop{*test.pool};
  copool::lease conn;
  const foreign_task work = acquire_into(conn, loop.adapt, *test.pool);
  CHECK(work.done());
  CHECK(test.stats().in_use == 1);
}

TEST_CASE("a stop request or the end of an adapted coroutine cancels its statement") {
  support::fixture test;
  test.start();
  const foreign_loop loop{*test.pool};
  const auto sleepers = [&] { return test.db.backends("wait_event = 'PgSleep'"); };
  const std::stop_source stop;
  for (const bool is_requested_first : {false, true}) {
    std::error_code outcome;
    const foreign_task work = sleep_on_server(loop.adapt, *test.pool, stop.get_token(), outcome);
    if (!is_requested_first) loop.run_until([&] { return sleepers() == 1; });
    std::stop_source{stop}.request_stop();
    loop.run_until([&] { return work.done() && sleepers() == 0; });
    CHECK(outcome == copool::operation_aborted());
  }

  std::error_code outcome;
  std::optional<foreign_task> holding{sleep_on_server(loop.adapt, *test.pool, {}, outcome)};
  loop.run_until([&] { return sleepers() == 1; });
  std::optional<foreign_task> waiting{sleep_on_server(loop.adapt, *test.pool, {}, outcome)};
  loop.run_until([&] { return test.stats().waiting == 1; });
  waiting.reset();
  loop.run_until([&] { return test.stats().waiting == 0; });
  holding.reset();
  loop.run_until([&] { return sleepers() == 0 && test.stats().in_use == 0; });
  CHECK(!outcome);
  support::run(test.io, test.expect_full_capacity());

  waiting.emplace(sleep_on_server(loop.adapt, *test.pool, {}, outcome));
  waiting.reset();
  test.pool.reset();
  loop.run_until([&] { return test.db.backends() == 0; });
}

TEST_CASE("operations give futures, with no event loop of the caller's") {
  support::fixture test;
  test.start();
  copool::lease conn = copool::async(test.pool->acquire("db"), asio::use_future).get();
  CHECK(copool::async(conn.query("SELECT $1::int", 5), asio::use_future).get().value<int>() == 5);
  CHECK_THROWS_AS(copool::async(conn.script("SELECT 1 / 0"), asio::use_future).get(),
                  copool::error);
  CHECK(
      copool::async(conn.script<copool::nothrow>("SELECT 1 / 0"), asio::use_future).get().code() ==
      errc::sql_error);
}

POOL_TEST("operations take callbacks and deferred, and can be cancelled through them") {
  start();
  std::optional<copool::lease> conn;
  copool::async(pool->acquire("db"),
                asio::bind_executor(io, [&](const std::exception_ptr& thrown, copool::lease given) {
                  CHECK(!thrown);
                  CHECK(io.get_executor().running_in_this_thread());
                  conn = std::move(given);
                }));
  UNTIL(conn.has_value());

  auto later = copool::async(conn->query("SELECT 6"), deferred);
  CHECK_VALUE(std::move(later)(asio::use_awaitable), 6);

  asio::cancellation_signal signal;
  std::error_code outcome;
  copool::async(
      io.get_executor(), pool->acquire<copool::nothrow>("db"),
      asio::bind_cancellation_slot(
          signal.slot(), [&](copool::expected<copool::lease> given) { outcome = given.code(); }));
  UNTIL(stats().waiting == 1);
  signal.emit(asio::cancellation_type::terminal);
  UNTIL(outcome == copool::operation_aborted());

  // This one runs on other threads than the one that cancels it.
  std::atomic<bool> was_cancelled{false};
  copool::async(conn->query<copool::nothrow>("SELECT pg_sleep(600)"),
                asio::bind_cancellation_slot(
                    signal.slot(), [&](const copool::expected<copool::result>& rows) {
                      was_cancelled = rows.code() == copool::operation_aborted();
                    }));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  signal.emit(asio::cancellation_type::terminal);
  UNTIL(was_cancelled.load());
}
