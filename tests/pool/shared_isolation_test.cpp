// A seeded mix of everything that could let one shared statement affect another.

#include "support/fixture.hpp"

#include <asio/experimental/awaitable_operators.hpp>

#include <map>
#include <thread>

namespace {

constexpr int isolation_threads = 3;
constexpr int callers_per_thread = 12;
constexpr int rounds_per_caller = 40;

constexpr const char* isolation_schema = R"(
  CREATE TABLE entry (id int, tenant text DEFAULT current_setting('app.tenant', true),
                      late int UNIQUE DEFERRABLE INITIALLY DEFERRED);
  INSERT INTO entry VALUES (-1, '', -1);
  ALTER TABLE entry ENABLE ROW LEVEL SECURITY;
  CREATE POLICY own ON entry USING (tenant = current_setting('app.tenant'));
  GRANT ALL ON entry TO PUBLIC;
  CREATE FUNCTION meddle(is_local bool) RETURNS text LANGUAGE sql AS
    $$SELECT set_config('app.tenant', 'intruder', is_local) || set_config('work_mem', '77MB', is_local)$$)";

enum class write_fate : unsigned char { acknowledged, failed, unknown };

void ensure(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error{what};
}

class mixed_caller {
 public:
  mixed_caller(copool::pool& pool, const std::string& role, int number)
      : tenant_{"tenant " + std::to_string(number)},
        plain_{pool.shared("db")},
        own_{pool.shared("db", {.role = role, .settings = {{"app.tenant", tenant_}}})},
        random_{Catch::rngSeed() + static_cast<unsigned>(number)},
        next_id_{number * rounds_per_caller} {}

  std::map<int, write_fate> writes;

  task run() {
    for (int round = 0; round < rounds_per_caller; ++round) {
      task step = choose();
      co_await std::move(step);
    }
  }

 private:
  task choose() {
    switch (random_() % 12) {
      case 0:
        return write("INSERT INTO entry (id, late) VALUES ($1, -1)", "23505");
      case 1:
        return write("INSERT INTO entry (id) SELECT $1 / (g - 1) FROM generate_series(2, 1, -1) g",
                     "22012");
      case 2:
        return write("INSERT INTO entry (id) SELECT $1 FROM pg_advisory_xact_lock_shared(1)", "");
      case 3:
        return cancelled_write();
      case 4:
      case 5:
        return meddle();
      case 6:
      case 7:
        return read_own_writes();
      case 8:
        return check_session();
      default:
        return write("INSERT INTO entry (id) VALUES ($1)", "");
    }
  }

  task write(const char* sql, const char* sqlstate) {
    const int id = next_id_++;
    writes[id] = write_fate::unknown;
    const auto outcome = co_await own_.query<copool::nothrow>(sql, id);
    if (outcome.code() == errc::outcome_unknown || outcome.code() == copool::operation_aborted())
      co_return;
    writes[id] = outcome ? write_fate::acknowledged : write_fate::failed;
    if (outcome.code() == errc::connection_lost) co_return;
    const std::string got = outcome ? "" : outcome.error().sqlstate();
    ensure(got == sqlstate && (outcome || !got.empty()), outcome ? sql : outcome.error().what());
  }

  task cancelled_write() {
    using namespace asio::experimental::awaitable_operators;
    co_await (write("INSERT INTO entry (id) VALUES ($1)", "") ||
              support::sleep(std::chrono::microseconds{random_() % 2000}));
  }

  task meddle() {
    if (random_() % 2 == 0) {
      static_cast<void>(co_await plain_.query<copool::nothrow>("SELECT meddle(true)"));
    } else {
      static_cast<void>(co_await plain_.read<copool::nothrow>("SELECT meddle(false)"));
    }
  }

  task read_own_writes() {
    const auto rows = co_await own_.read<copool::nothrow>("SELECT id, tenant FROM entry");
    if (rows.code() == errc::connection_lost) co_return;
    std::ptrdiff_t acknowledged = 0;
    for (const auto& [id, tenant] : rows->as<int, std::string>()) {
      ensure(tenant == tenant_ && writes.at(id) != write_fate::failed,
             "it sees a row that it must not");
      acknowledged += writes.at(id) == write_fate::acknowledged ? 1 : 0;
    }
    ensure(acknowledged == std::ranges::count(writes, write_fate::acknowledged,
                                              &decltype(writes)::value_type::second),
           "it misses one of its own writes");
  }

  task check_session() {
    const auto clean = co_await plain_.read<copool::nothrow>(
        "SELECT current_user = session_user AND current_setting('work_mem') <> '77MB'"
        " AND coalesce(current_setting('app.tenant', true), '') = ''");
    ensure(clean.code() == errc::connection_lost || clean->value<bool>(),
           "it sees another's settings");
  }

  std::string tenant_;
  copool::shared_base plain_;
  copool::shared_base own_;
  std::mt19937 random_;
  int next_id_;
};

// Blocks writers and kills backends, until it is stopped.
void make_trouble(const std::stop_token& stop, const std::string& conninfo) {
  support::observer vandal{conninfo};
  for (int round = 0; !stop.stop_requested() && round < 1000; ++round) {
    if (round % 3 == 0) vandal.run("SELECT pg_advisory_xact_lock(1), pg_sleep(0.08)");
    vandal.run("SELECT pg_sleep(0.02)");
    vandal.run(
        "SELECT pg_terminate_backend(pid, 30000) FROM (SELECT pid FROM pg_stat_activity WHERE "
        "datname = "
        "current_database()"
        " AND application_name = 'db' AND state = 'active' AND backend_start < now() - interval "
        "'100 ms' LIMIT 1) victim");
  }
}

}  // namespace

POOL_TEST("shared statements are isolated under a random mix of writes and faults") {
  db->run(isolation_schema);
  base.size = 4;
  start();
  std::vector<mixed_caller> callers;
  while (std::ssize(callers) < std::ptrdiff_t{isolation_threads} * callers_per_thread) {
    callers.emplace_back(*pool, db.name(), static_cast<int>(callers.size()));
  }
  {
    const std::jthread trouble{make_trouble, db.conninfo()};
    support::run_on_threads(isolation_threads, callers_per_thread, [&](int number) {
      return callers[static_cast<std::size_t>(number)].run();
    });
  }
  UNTIL(std::cmp_equal(stats().open, db.backends()));
  co_await expect_full_capacity();

  std::map<int, int> stored;
  for (const auto& [id] : db->run("SELECT id FROM entry WHERE id >= 0").as<int>()) ++stored[id];
  std::map<write_fate, int> totals;
  for (const mixed_caller& caller : callers) {
    for (const auto& [id, fate] : caller.writes) {
      ++totals[fate];
      INFO("write " << id);
      if (fate == write_fate::unknown) {
        CHECK(stored[id] <= 1);
      } else {
        CHECK(stored[id] == (fate == write_fate::acknowledged ? 1 : 0));
      }
    }
  }
  CHECK(totals[write_fate::acknowledged] > 100);
  CHECK(totals[write_fate::failed] > 20);
}
