// Cuts the connection before each scenario's first message, then before its second, and so on.

#include "faults/scenarios.hpp"

#include <deque>

namespace {

using side = support::proxy::side;

// Returns whether the scenario had that many messages to cut after.
asio::awaitable<bool> run_with_cut(support::fixture& test, faults::ledger& told,
                                   const faults::scenario& chosen, side sender,
                                   std::size_t messages) {
  const std::string circumstances = chosen.name + (" after message " + std::to_string(messages));
  INFO(circumstances);
  co_await test.pool->acquire("db");
  test.wire->cut_after_messages(sender, messages);
  std::deque<faults::caller> callers;
  std::vector<support::job<void>> jobs;
  while (std::ssize(jobs) < chosen.callers) {
    callers.push_back({test.pool, told.new_id()});
    jobs.push_back(test.spawn(chosen.run(callers.back())));
  }
  UNTIL(std::ranges::all_of(jobs, &support::job<void>::done));
  const bool was_cut = !test.wire->spare();

  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const std::error_code outcome = jobs[i]->code();
    INFO((outcome ? jobs[i]->error().what() : ""));
    const bool is_loss = outcome == errc::connection_lost || outcome == errc::outcome_unknown;
    CHECK((!outcome || (is_loss && was_cut)));
    told.note(callers[i].id, chosen.rows, outcome, circumstances);
  }
  co_return was_cut;
}

task cut_everywhere(support::fixture& test, side sender) {
  faults::ledger told{test.db};
  test.start_behind_proxy();
  for (const faults::scenario& each : faults::scenarios()) {
    std::size_t messages = 0;
    for (bool was_cut = true; was_cut; ++messages) {
      was_cut = co_await run_with_cut(test, told, each, sender, messages);
      UNTIL(test.stats().open == test.wire->connections_open());
      if (test.stats().open == 0) continue;
      // Each run starts on a new connection, so that it has the same messages.
      co_await test.expect_full_capacity();
      test.start();
    }
    CHECK(messages > 1);
  }
  test.pool.reset();
  told.audit();
}

}  // namespace

POOL_TEST("each outcome is true when the connection is cut before any message of the client") {
  co_await cut_everywhere(*this, side::client);
}

POOL_TEST("each outcome is true when the connection is cut before any message of the server") {
  co_await cut_everywhere(*this, side::server);
}

POOL_TEST("a connect that is cut before any message is retried") {
  base.warm_up.emplace_back("SELECT 1");
  base.reset_session = false;
  start_behind_proxy();
  for (const side sender : {side::client, side::server}) {
    for (std::size_t messages = 0;; ++messages) {
      CAPTURE(messages);
      start();
      wire->cut_after_messages(sender, messages);
      auto conn = co_await pool->acquire("db");
      if (wire->spare()) break;
      CHECK_VALUE(conn.query("SELECT 1"), 1);
      CHECK(stats().errors == 1);
    }
  }
}

POOL_TEST("every operation works when its messages come in pieces") {
  faults::ledger told{db};
  start_behind_proxy();
  wire->split(7);
  for (const faults::scenario& each : faults::scenarios()) {
    faults::caller self{pool, told.new_id()};
    co_await each.run(self);
    told.note(self.id, each.rows, {}, each.name);
  }
  pool.reset();
  told.audit();
}
