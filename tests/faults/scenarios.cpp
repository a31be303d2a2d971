#include "faults/scenarios.hpp"

#include <array>
#include <map>
#include <stdexcept>
#include <utility>

namespace faults {
namespace {

constexpr const char* insert_one = "INSERT INTO item VALUES ($1) RETURNING id";

void demand(bool holds) {
  if (!holds) throw std::logic_error{"a result is wrong"};
}

void demand_id(const copool::result& rows, int id) { demand(rows.value<int>() == id); }

std::string insert_three(int id) {
  return "INSERT INTO item SELECT " + std::to_string(id) + " FROM generate_series(1, 3)";
}

task use_query(caller& self) {
  co_await self.acquire();
  demand_id(co_await self.conn.query(insert_one, self.id), self.id);
}

task use_settings(caller& self) {
  const std::string id = std::to_string(self.id);
  self.conn = co_await self.pool().acquire("db", {.settings = {{"app.id", id}}});
  co_await self.conn.query("INSERT INTO item VALUES (current_setting('app.id')::int)");
}

task use_after_reset(caller& self) {
  co_await self.acquire();
  co_await self.conn.query("SET search_path = nowhere");
  self.conn.release();
  co_await use_query(self);
}

task use_dedicated(caller& self) {
  auto conn = co_await self.pool().dedicated("db");
  co_await conn.native_handle();
  demand_id(co_await conn.query(insert_one, self.id), self.id);
}

task use_pipeline(caller& self) {
  co_await self.acquire();
  const auto results =
      co_await self.conn.run(copool::pipeline{}.add(insert_one, self.id).add(insert_one, self.id));
  demand_id(results.at(1), self.id);
}

task use_script(caller& self) {
  co_await self.acquire();
  co_await self.conn.script(insert_three(self.id) + ';' + insert_three(self.id));
}

task use_savepoints(caller& self) {
  co_await self.acquire();
  auto open = co_await self.conn.begin();
  auto undone = co_await open.savepoint();
  co_await undone.query(insert_one, self.id);
  co_await undone.rollback();
  auto kept = co_await open.savepoint();
  demand_id(co_await kept.query(insert_one, self.id), self.id);
  co_await kept.commit();
  co_await open.commit();
}

task use_rollback(caller& self) {
  co_await self.acquire();
  auto open = co_await self.conn.begin();
  co_await open.query(insert_one, self.id);
  co_await open.rollback();
}

task use_after_dropping(caller& self) {
  co_await self.acquire();
  auto open = co_await self.conn.begin();
  auto rows = co_await open.stream(insert_three(self.id) + " RETURNING id");
  co_await rows.next();
  rows = {};
  open = {};
  demand_id(co_await self.conn.query(insert_one, self.id), self.id);
}

task use_stream(caller& self) {
  co_await self.acquire();
  auto rows = co_await self.conn.stream(insert_three(self.id) + " RETURNING id");
  int sum = 0;
  while (const auto row = co_await rows.next()) sum += (*row)[0].as<int>();
  demand(sum == 3 * self.id);
}

task use_copy_in(caller& self) {
  co_await self.acquire();
  auto input = co_await self.conn.copy_in("COPY item FROM STDIN");
  const std::string line = std::to_string(self.id) + '\n';
  co_await input.write(line);
  // Long enough for write() to suspend.
  co_await input.write(std::string(200'000, ' ') + line);
  demand(co_await input.finish() == 2);
}

task use_copy_out(caller& self) {
  co_await self.acquire();
  auto output =
      co_await self.conn.copy_out("COPY (" + insert_three(self.id) + " RETURNING 'row') TO STDOUT");
  std::string text;
  while (const auto lines = co_await output.read()) text += *lines;
  demand(text == "row\nrow\nrow\n");
}

task use_listen(caller& self) {
  const std::string channel = std::to_string(self.id);
  auto news = co_await self.pool().listen("db", channel);
  co_await self.acquire();
  co_await self.conn.query("SELECT pg_notify($1, 'sent')", channel);
  const copool::notification next = co_await news.next();
  demand(next.missed || next.payload == "sent");
}

task insert_twice(copool::transaction& open, int id) {
  co_await open.query(insert_one, id);
  co_await open.commit(insert_one, id);
}

task use_transact(caller& self) {
  co_await self.pool().transact("db", {.retries = 3}, insert_twice, self.id);
}

task use_shared_query(caller& self) {
  demand_id(co_await self.pool().shared("db").query(insert_one, self.id), self.id);
}

task use_shared_read(caller& self) {
  demand_id(co_await self.pool().shared("db").read("SELECT $1::int", self.id), self.id);
}

task use_shared_utility(caller& self) {
  co_await self.pool().shared("db").query("DO $$BEGIN " + insert_three(self.id) + "; END$$");
}

bool leaves_outcome_open(std::error_code outcome) {
  return outcome == errc::outcome_unknown || outcome == copool::operation_aborted() ||
         outcome == errc::detached;
}

}  // namespace

copool::pool& caller::pool() const {
  if (!maybe_pool) throw copool::error{errc::pool_closed, "the pool is destroyed"};
  return *maybe_pool;
}

task caller::acquire() { conn = co_await pool().acquire("db"); }

std::span<const scenario> scenarios() {
  static constexpr auto all = std::to_array<scenario>({
      {"query", use_query, 1},
      {"query with settings", use_settings, 1},
      {"query behind a reset", use_after_reset, 1},
      {"dedicated lease", use_dedicated, 1},
      {"pipeline", use_pipeline, 2},
      {"script", use_script, 6},
      {"savepoints and commit", use_savepoints, 1},
      {"rollback", use_rollback, 0},
      {"query behind a dropped stream and transaction", use_after_dropping, 1},
      {"stream", use_stream, 3},
      {"COPY in", use_copy_in, 2},
      {"COPY out", use_copy_out, 3},
      {"listen", use_listen, 0},
      {"transact", use_transact, 2},
      {"shared query", use_shared_query, 1},
      {"batch of shared queries", use_shared_query, 1, 3},
      {"batch of shared reads", use_shared_read, 0, 2},
      {"shared utility statement", use_shared_utility, 3},
  });
  return all;
}

ledger::ledger(support::database& db) : db_{db} { db_->run("CREATE TABLE item (id int)"); }

void ledger::note(int id, int rows, std::error_code outcome, std::string circumstances) {
  entries_.push_back({id, rows, outcome, std::move(circumstances)});
}

void ledger::audit() {
  support::block_until([this] { return db_.backends() == 0; });
  std::map<int, int> stored;
  for (const auto& [id] : db_->run("SELECT id FROM item").as<int>()) ++stored[id];
  for (const entry& each : entries_) {
    INFO(each.circumstances << ": " << each.outcome.message());
    const int found = stored[each.id];
    if (leaves_outcome_open(each.outcome)) {
      CHECK((found == 0 || found == each.rows));
    } else {
      CHECK(found == (each.outcome ? 0 : each.rows));
    }
  }
}

}  // namespace faults
