// The manual's code, each block in a function named after its page. It is only compiled.
// check.cmake sees to it that the pages have no other code.

#include <copool/adapter.hpp>
#include <copool/async.hpp>
#include <copool/config_file.hpp>
#include <copool/copool.hpp>
#include <copool/monitor.hpp>
#include <copool/testing.hpp>

#include <asio.hpp>

using namespace std::chrono_literals;

// What the pages leave to the reader.
struct foreign_task {
  struct promise_type {
    foreign_task get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
  };
};
struct foreign_loop {
  void post(std::function<void()> job);
};
void log(std::string_view line);
void log_event(const copool::event& happened);
std::string fetch_token(std::string_view base);
asio::awaitable<std::int64_t> reserve(copool::transaction& tx, std::string sku);

namespace manual {

extern asio::io_context io;
extern foreign_loop loop;
extern std::stop_token stop_token;
extern copool::pool pool;
extern copool::pool_config config;
extern copool::base_config base, erp;
extern copool::lease conn;
extern copool::monitor monitor;
extern copool::adapter adapt;
extern std::string request_id, sku, tenant, table, method, path;
extern std::optional<std::string> city;
extern std::vector<std::string> tenants;
extern std::vector<std::int64_t> ids;
extern std::int64_t id, from, to, amount, total, owner, year;

}  // namespace manual

struct user_id {
  std::int64_t value;
};

template <>
struct copool::conversion<user_id> {
  using sql_type = std::int64_t;
  static sql_type to_sql(user_id id) { return id.value; }
  static user_id from_sql(sql_type value) { return {value}; }
};

enum class mood { sad, happy };

template <>
struct copool::conversion<mood> {
  static constexpr std::array labels{std::pair{mood::sad, "sad"}, std::pair{mood::happy, "happy"}};
};

// Nothing uses what they make.
// NOLINTBEGIN(misc-use-internal-linkage, *-const-correctness, *DeadStores, *-unused-*)
namespace manual {

void command_1() {
  auto plan = copool::size_from_supply({.cores = 8, .reserved = 5, .consumers = {{"api", 2, 3}}});
  base.size = plan.consumers[0].size;
  base.max_overflow = plan.consumers[0].max_overflow;

  auto need = copool::size_from_demand({.per_second = 2000, .statement_time = 50ms});  // 110
}

void config_file_1() {
  auto config = copool::load_config("copool.toml", "production");
  config.on_event = log_event;  // What a file can't hold.
  copool::pool pool{std::move(config)};
}

void config_file_2() {
  try {
    pool.reconfigure(copool::load_config("copool.toml", "production"));
  } catch (const copool::error& error) {
    log(error.what());  // The pool runs on as it was.
  }
}

void configuration_1() {
  copool::pool pool{copool::pool_config{
      .bases = {{.name = "sessions", .conninfo = "postgresql:///sessions", .size = 20},
                {.name = "erp",
                 .conninfo = "host=db dbname=erp",
                 .settings = {{"lock_timeout", "5s"}}}},
      .on_event = [](const copool::event& e) { log(to_string(e)); }}};
}

void embedding_1() {
  copool::lease conn = copool::async(pool.acquire("erp"), asio::use_future).get();

  copool::async(io.get_executor(), conn.query<copool::nothrow>("SELECT 1"),
                [](const copool::expected<copool::result>& rows) { /* ... */ });
}

void embedding_2() {
  const copool::adapter adapt{pool, [&](std::function<void()> job) { loop.post(std::move(job)); }};
}

foreign_task embedding_3() {
  auto conn = co_await adapt(pool.acquire("erp"));
  auto rows = co_await adapt(conn.query("SELECT name FROM customer"), stop_token);
}

void fleet_1() {
  copool::pool_config config{.budgets = {{.name = "db1", .connections = 40}}};
  for (const std::string& tenant : tenants) {
    config.bases.push_back(
        {.name = tenant, .conninfo = "host=db1 dbname=" + tenant, .budget = "db1"});
  }
}

void fleet_2() {
  copool::base_config erp{.name = "erp",
                          .conninfo = "host=db1 dbname=erp",
                          .replicas = {{.name = "east", .conninfo = "host=db2 dbname=erp"}}};
}

asio::awaitable<void> fleet_3() {
  auto conn = co_await pool.acquire("erp", {.accept_replica = true});
  auto rows =
      co_await pool.shared("erp", {.accept_replica = true}).read("SELECT count(*) FROM orders");
}

void fleet_4() {
  erp.password = [] { return fetch_token("erp"); };
}

void monitoring_1() {
  copool::pool pool{config};
  copool::monitor monitor{pool, {.listen = {{.port = 9187}}}};  // http://localhost:9187/
}

void monitoring_2() {
  copool::http_reply reply = monitor.respond(method, path, "/admin/pool");
  // Send reply.status, reply.content_type, reply.headers and reply.body.
}

void monitoring_3() { copool::monitor monitor{pool, {.event_log = {{.base = config.bases[0]}}}}; }

asio::awaitable<void> pool_1() {
  auto conn = co_await pool.acquire("erp", {.label = "checkout", .session = request_id});
}

asio::awaitable<void> queries_1() {
  auto rows = co_await conn.query("SELECT name, credit FROM customer WHERE id = ANY($1)", ids);
  for (auto [name, credit] : rows.as<std::string, std::optional<double>>()) { /* ... */
  }
}

asio::awaitable<void> queries_2() {
  auto tx = co_await conn.begin({.isolation = copool::isolation::serializable});
  co_await tx.query("UPDATE account SET balance = balance - $2 WHERE id = $1", from, amount);
  co_await tx.commit("UPDATE account SET balance = balance + $2 WHERE id = $1", to, amount);
}

asio::awaitable<void> queries_3() {
  auto id = co_await pool.transact(
      "erp", {.isolation = copool::isolation::serializable, .retries = 3}, reserve, sku);
}

asio::awaitable<void> queries_4() {
  auto conn =
      co_await pool.acquire("erp", {.role = "app_user", .settings = {{"app.tenant", tenant}}});
}

asio::awaitable<void> queries_5() {
  copool::pipeline batch;
  batch.add("INSERT INTO orders VALUES ($1, $2)", id, total).add("SELECT count(*) FROM orders");
  std::vector<copool::result> results = co_await conn.run(std::move(batch));
}

asio::awaitable<void> queries_6() {
  auto rows = co_await conn.stream("SELECT id, body FROM document WHERE owner = $1", owner);
  while (auto row = co_await rows.next()) {
    auto [id, body] = row->as<int, std::string>();
  }

  auto out = co_await conn.copy_out("COPY document TO STDOUT (FORMAT csv)");
  while (auto lines = co_await out.read()) { /* one or more whole rows */
  }

  auto in = co_await conn.copy_in("COPY document FROM STDIN (FORMAT csv)");
  co_await in.write("1,first\n");
  std::uint64_t stored = co_await in.finish();
}

asio::awaitable<void> queries_7() {
  auto news = co_await pool.listen("erp", {"orders", "returns"});
  for (;;) {
    copool::notification next = co_await news.next();
    if (next.missed) { /* it has reconnected: read the state afresh */
    }
  }
}

asio::awaitable<void> queries_8() {
  co_await conn.query(copool::sql{"SELECT * FROM report($1)"}.timeout(2s), year);
}

asio::awaitable<void> queries_9() {
  auto rows = co_await conn.query<copool::nothrow>("SELECT 1 / $1", 0);
  if (!rows) log(rows.error().sqlstate());
}

asio::awaitable<void> shared_1() {
  auto rows = co_await pool.shared("erp").read("SELECT name FROM customer WHERE id = $1", id);
  co_await pool.shared("erp").query("UPDATE customer SET visits = visits + 1 WHERE id = $1", id);
}

void testing_1() {
  copool::testing::server db{{.settings = {{"max_connections", "20"}}}};
  copool::pool pool{copool::pool_config{.bases = {{.name = "erp", .conninfo = db.conninfo()}}}};

  db.crash();
  // What does your code do now?
  db.start();
}

asio::awaitable<void> types_1() {
  struct customer {
    std::int64_t id;
    std::string name;
    std::optional<double> credit;
  };

  copool::result rows = co_await conn.query("SELECT id, name, credit FROM customer");

  for (customer c : rows.as<customer>()) { /* ... */
  }
  for (auto [id, name, credit] :
       rows.as<std::int64_t, std::string, std::optional<double>>()) { /* ... */
  }
  auto name = rows[0]["name"].as<std::string>();
}

asio::awaitable<void> types_2() {
  std::vector<std::int64_t> ids{1, 2, 3};
  auto rows = co_await conn.query("SELECT name FROM customer WHERE id = ANY($1)", ids);
}

asio::awaitable<void> types_5() {
  std::string sql = "SELECT * FROM " + copool::quote_identifier(table) + " WHERE true";
  copool::params args;
  if (city) sql += " AND city = $" + std::to_string(args.add(*city).size());
  auto rows = co_await conn.query(sql, args);
}

}  // namespace manual
// NOLINTEND(misc-use-internal-linkage, *-const-correctness, *DeadStores, *-unused-*)
