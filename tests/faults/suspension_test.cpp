// Interrupts each scenario after its first handler, then after its second, and so on to its end.

#include "faults/scenarios.hpp"

#include <deque>

namespace {

// A run of a scenario on a loop of its own, suspended after some of that loop's handlers.
struct suspended_run {
  std::optional<asio::io_context> loop{std::in_place, 1};
  std::deque<faults::caller> callers;
  std::vector<support::job<void>> jobs;

  [[nodiscard]] bool done() const { return std::ranges::all_of(jobs, &support::job<void>::done); }
  // A job that went with its loop was told nothing.
  [[nodiscard]] std::error_code outcome(std::size_t index) {
    return jobs[index].done() ? jobs[index]->code() : copool::operation_aborted();
  }
};

using interruption = std::function<task(suspended_run&)>;

// Gives how many callers were told of a failure.
asio::awaitable<int> sweep(support::fixture& test, interruption interrupt,
                           std::vector<std::error_code> allowed) {
  faults::ledger told{test.db};
  allowed.emplace_back();
  int interrupted = 0;
  for (const faults::scenario& each : faults::scenarios()) {
    bool is_last = false;
    for (int steps = 0; !is_last; ++steps) {
      const std::string circumstances = each.name + (" after step " + std::to_string(steps));
      INFO(circumstances);
      if (!test.pool) test.start();
      suspended_run run;
      while (std::ssize(run.jobs) < each.callers) {
        run.callers.push_back({test.pool, told.new_id()});
        run.jobs.emplace_back(*run.loop, each.run(run.callers.back()));
      }
      for (int step = 0; step < steps && !run.done(); ++step) run.loop->run_one();
      is_last = run.done();
      co_await interrupt(run);

      for (std::size_t i = 0; i < run.jobs.size(); ++i) {
        const std::error_code outcome = run.outcome(i);
        INFO(outcome.message());
        CHECK(std::ranges::count(allowed, outcome) == 1);
        told.note(run.callers[i].id, each.rows, outcome, circumstances);
        interrupted += outcome ? 1 : 0;
      }
      run.callers.clear();
      if (!test.pool) continue;
      // It would fail if a setting were left, and would be lost if a transaction were.
      auto next = co_await test.pool->acquire("db");
      const int id = told.new_id();
      CHECK_VALUE(next.query("INSERT INTO item VALUES ($1) RETURNING id", id), id);
      told.note(id, 1, {}, "the next lease, " + circumstances);
    }
  }
  if (test.pool) co_await test.all_events();
  told.audit();
  co_return interrupted;
}

task interrupt_everywhere(support::fixture& test, interruption interrupt,
                          std::vector<std::error_code> allowed) {
  const int interrupted = co_await sweep(test, std::move(interrupt), std::move(allowed));
  CHECK(interrupted > std::ssize(faults::scenarios()));
}

// Only the first caller, so that those in a batch with it must still succeed.
task cancel_first(suspended_run& run) {
  run.jobs.front().cancel();
  run.jobs.front().cancel();
  run.loop->run();
  for (std::size_t i = 1; i < run.jobs.size(); ++i) CHECK(run.jobs[i]->has_value());
  co_return;
}

task cancel_and_go_on(suspended_run& run) {
  co_await cancel_first(run);
  faults::caller& first = run.callers.front();
  if (!first.conn) co_return;
  auto open = co_await first.conn.begin();
  CHECK_VALUE(open.commit("SELECT $1::int", -first.id), -first.id);
}

task destroy_loop(suspended_run& run) {
  run.loop.reset();
  co_return;
}

task destroy_pool(suspended_run& run) {
  run.callers.front().maybe_pool.reset();
  run.loop->run();
  co_return;
}

task return_lease(suspended_run& run) {
  run.callers.front().conn.release();
  run.loop->run();
  co_return;
}

std::vector<std::error_code> codes(auto... each) { return {std::error_code{each}...}; }

}  // namespace

POOL_TEST("every operation can be cancelled at every suspension point") {
  co_await interrupt_everywhere(*this, cancel_first, codes(copool::operation_aborted()));
  CHECK(stats().created == 1);
  CHECK(events.count(event_kind::query_leak) == 0);
}

POOL_TEST("a lease goes on after a cancellation at any suspension point") {
  base.query_timeout = 1h;  // An operation with a deadline waits in another way.
  co_await interrupt_everywhere(*this, cancel_and_go_on, codes(copool::operation_aborted()));
  CHECK(stats().created == 1);
}

POOL_TEST("a lease can be returned at every suspension point of its operations") {
  // An operation whose reply has already come succeeds, and interrupts nobody.
  start_behind_proxy();
  wire->delay_replies(5ms);
  co_await interrupt_everywhere(*this, return_lease, codes(errc::detached));
  CHECK(stats().created == 1);
}

POOL_TEST("a lease can be returned while its replies race the return") {
  co_await sweep(*this, return_lease, codes(errc::detached));
  CHECK(stats().created == 1);
}

POOL_TEST("an event loop can be destroyed at every suspension point") {
  co_await interrupt_everywhere(*this, destroy_loop, codes(copool::operation_aborted()));
  CHECK(stats().created == 1);
}

POOL_TEST("the pool can be destroyed at every suspension point") {
  co_await interrupt_everywhere(*this, destroy_pool,
                                codes(errc::pool_closed, errc::outcome_unknown));
}

POOL_TEST("a base can be removed and added again at every suspension point") {
  const interruption replace_base = [&](suspended_run& run) -> task {
    pool->remove_base("db");
    run.loop->run();
    pool->add_base(base);
    co_return;
  };
  co_await interrupt_everywhere(*this, replace_base, codes(errc::unknown_base));
}
