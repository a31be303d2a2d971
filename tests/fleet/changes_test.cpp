#include "fleet/tenants.hpp"

#include <atomic>
#include <random>
#include <thread>

using fleet::error_of;
using fleet::tenant;

namespace {

task keep_asking(copool::pool& pool, int caller, const std::atomic<bool>& stop) {
  for (int token = 0; !stop; ++token) {
    copool::result rows;
    if (caller % 2 == 0) {
      rows = co_await pool.shared("db").query("SELECT $1::int", token);
    } else {
      auto conn = co_await pool.acquire("db");
      rows = co_await conn.query("SELECT $1::int", token);
    }
    if (rows.value<int>() != token) throw std::logic_error{"a result reached the wrong caller"};
    if (caller == 0) co_await pool.listen("db", "news");
    const auto passing = co_await pool.shared("passing").read<copool::nothrow>("SELECT 1");
    if (!passing && passing.code() != errc::unknown_base) throw copool::error{passing.error()};
  }
}

void make_a_change(copool::pool& pool, copool::pool_config& whole, std::mt19937& random) {
  const copool::base_config passing{
      .name = "passing", .conninfo = whole.bases[0].conninfo, .budget = "server"};
  switch (random() % 5) {
    case 0:
      pool.resize(
          "db",
          {.size = 1 + (random() % 4), .min_size = random() % 2, .max_overflow = random() % 3});
      break;
    case 1:
      pool.retire_connections("db");
      break;
    case 2:
      whole.budgets[0].connections = 3 + (random() % 4);
      whole.bases[0].settings["work_mem"] = std::to_string(1 + (random() % 2)) + "MB";
      pool.reconfigure(whole);
      break;
    default:
      if (error_of([&] { pool.add_base(passing); }).code() == errc::bad_config)
        pool.remove_base("passing");
  }
}

}  // namespace

POOL_TEST("changes under load fail no request on the bases that stay") {
  config.budgets = {{.name = "server", .connections = 4}};
  base = tenant(db, "db", 2, "server");
  start();
  copool::pool_config whole{.bases = {base}, .budgets = config.budgets};
  std::atomic<bool> stop{false};
  const std::jthread changes{[&] {
    std::mt19937 random{7};
    for (int i = 0; i < 60; ++i) {
      make_a_change(*pool, whole, random);
      std::this_thread::sleep_for(15ms);
    }
    stop = true;
  }};
  support::run_on_threads(2, 6, [&](int caller) { return keep_asking(*pool, caller, stop); });
  CHECK(stats().errors == 0);
  pool->resize("db", {.size = 2});
  co_await expect_full_capacity();
}

POOL_TEST("a removed base refuses new work, lets leases finish, and can come back") {
  start();
  const copool::base_handle handle = pool->base("db");
  auto held = co_await pool->acquire(handle);
  auto open = co_await held.begin();
  auto waiting = spawn(pool->acquire(handle));
  auto notes = co_await pool->listen("db", "news");
  UNTIL(stats().waiting == 1);
  pool->remove_base("db");

  UNTIL(waiting.done());
  CHECK(waiting->code() == errc::unknown_base);
  CHECK_FAILS(pool->acquire("db"), errc::unknown_base);
  CHECK_FAILS(pool->acquire(handle), errc::unknown_base);
  CHECK_FAILS(pool->shared(handle).read("SELECT 1"), errc::unknown_base);
  CHECK_FAILS(notes.next(), errc::unknown_base);
  CHECK(error_of([&] { std::ignore = pool->try_acquire(handle); }).code() == errc::unknown_base);
  CHECK(error_of([&] { pool->resize(handle, {.size = 2}); }).code() == errc::unknown_base);
  co_await open.commit("CREATE TABLE done ()");
  held.release();
  UNTIL(db.backends() == 0);
  CHECK(count("done") == 0);

  pool->add_base(base);
  CHECK(pool->base("db") == handle);
  co_await expect_full_capacity();
}

POOL_TEST("a removed base lets go of its configuration") {
  const auto provider = std::make_shared<std::string>("secret");
  start();
  pool->add_base({.name = "brief", .conninfo = db.conninfo_as_role(), .password = [provider] {
                    return *provider;
                  }});
  CHECK_VALUE(pool->shared("brief").read("SELECT 1"), 1);
  pool->remove_base("brief");
  UNTIL(provider.use_count() == 1);
}

POOL_TEST("a resize serves waiters at once and sheds connections as they return") {
  start();
  auto first = co_await pool->acquire("db");
  auto waiting = spawn(pool->acquire("db"));
  UNTIL(stats().waiting == 1);
  pool->resize("db", {.size = 3, .min_size = 3});
  UNTIL(waiting.done() && stats().open == 3);
  pool->resize("db", {.size = 1, .min_size = 0});
  UNTIL(db.backends() == 2);
  CHECK_VALUE(first.query("SELECT 1"), 1);
  CHECK_VALUE((*waiting)->query("SELECT 2"), 2);
  first.release();
  (*waiting)->release();
  UNTIL(db.backends() == 1);
}

POOL_TEST("reconfiguring keeps connections unless how they are made has changed") {
  start();
  const auto backend = [&] {
    return value_of(pool->shared("db").query("SELECT pg_backend_pid()"));
  };
  const std::int64_t first = co_await backend();
  copool::pool_config whole{.bases = {base, tenant(db, "new", 1)}};
  whole.bases[0].query_timeout = 20s;
  pool->reconfigure(whole);
  const std::int64_t second = co_await backend();
  CHECK(second == first);
  CHECK_VALUE(pool->shared("new").query("SHOW application_name"), "new");

  auto notes = co_await pool->listen("db", "news");
  whole.bases[0].settings = {{"work_mem", "7MB"}};
  whole.bases.pop_back();
  pool->reconfigure(whole);
  auto conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SHOW work_mem"), "7MB");
  CHECK_FAILS(pool->acquire("new"), errc::unknown_base);
  const copool::notification note = co_await notes.next();
  CHECK(note.missed);
}

POOL_TEST("a new max_lifetime applies to the connections that are open") {
  base.max_lifetime = 0s;
  start();
  co_await expect_full_capacity();
  base.max_lifetime = 50ms;
  pool->reconfigure({.bases = {base}});
  UNTIL(db.backends() == 0);
}

POOL_TEST("a change that fails changes nothing") {
  start();
  copool::pool_config whole{
      .bases = {tenant(db, "new", 1), tenant(db, "db", 7), tenant(db, "bad", 0)}};
  CHECK(error_of([&] { pool->reconfigure(whole); }).code() == errc::bad_config);
  CHECK(error_of([&] { pool->resize("db", {.size = 7, .min_size = 8}); }).code() ==
        errc::bad_config);
  CHECK(error_of([&] { pool->add_base(tenant(db, "db", 7)); }).code() == errc::bad_config);
  CHECK(error_of([&] { pool->add_base(tenant(db, "new", 1, "none")); }).code() == errc::bad_config);
  CHECK(stats().limit == 1);
  CHECK_FAILS(pool->acquire("new"), errc::unknown_base);
  co_await pool->close();
  CHECK(error_of([&] { pool->add_base(tenant(db, "new", 1)); }).code() == errc::pool_closed);
}

POOL_TEST("bases are found by name while hundreds are added") {
  start();
  const std::jthread adding{[&] {
    for (int i = 0; i < 300; ++i) pool->add_base(tenant(db, std::to_string(i), 1));
  }};
  for (int i = 0; i < 300; ++i) {
    const std::string name = std::to_string(i);
    support::block_until([&] { return !error_of([&] { std::ignore = pool->base(name); }).code(); });
    CHECK(pool->base(name).name() == name);
  }
  CHECK_VALUE(pool->shared("299").read("SHOW application_name"), "299");
}
