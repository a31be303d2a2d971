#include "fleet/cluster.hpp"
#include "fleet/fake_dns.hpp"

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

// Each test is a process of its own, and sets these before its pool has threads.
void set_variable(const char* name, const std::string& value) {
  ::setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

constexpr const char* is_encrypted_sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

}  // namespace

POOL_TEST("verify-full checks the host's name, and Unix sockets work") {
  const copool::testing::server secure{{.tls = true, .unix_socket = true}};
  base.conninfo = secure.conninfo() + " host=localhost sslmode=verify-full channel_binding=require";
  start();
  CHECK_VALUE(pool->shared("db").read(is_encrypted_sql), true);

  fleet::point_test_host_at("127.0.0.1");
  base.conninfo += " host=db.test";
  start();
  const copool::error failure = co_await failure_of(pool->acquire("db"));
  CHECK(failure.code() == errc::connect_failed);
  CHECK_THAT(failure.what(), Contains("certificate") && Contains("db.test"));

  base.conninfo = secure.conninfo() + " host=" + secure.socket_directory().string();
  start();
  CHECK_VALUE(pool->shared("db").read("SELECT inet_server_addr() IS NULL"), true);
}

POOL_TEST("a host's name is looked up again for each connection") {
  const copool::testing::server two_addresses{
      {.settings = {{"listen_addresses", "127.0.0.1,127.0.0.2"}}}};
  base.conninfo = two_addresses.conninfo() + " host=db.test";
  start();
  constexpr const char* address_sql = "SELECT host(inet_server_addr())";
  auto early = spawn(pool->shared("db").read(address_sql));
  UNTIL(events.text().find("could not look up the host \"db.test\"") != std::string::npos);
  fleet::point_test_host_at("127.0.0.1");
  UNTIL(early.done());
  CHECK((*early)->value<std::string>() == "127.0.0.1");
  fleet::point_test_host_at("127.0.0.2");
  pool->retire_connections("db");
  auto conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query(address_sql), "127.0.0.2");
}

POOL_TEST("service files, password files and PG variables are honoured") {
  namespace files = std::filesystem;
  const files::path services = files::temp_directory_path() / (db.name() + ".conf");
  const files::path passwords = files::temp_directory_path() / (db.name() + ".pass");
  const std::string port = std::to_string(db.port());
  std::ofstream{services} << "[erp]\nhost=localhost\nport=" << port << "\ndbname=" << db.name()
                          << "\nuser=" << db.name() << "\noptions=-c work_mem=3MB\n";
  std::ofstream{passwords} << "localhost:" << port << ":*:*:secret\n";
  files::permissions(passwords, files::perms::owner_read);
  set_variable("PGSERVICEFILE", services);
  set_variable("PGPASSFILE", passwords);
  set_variable("PGHOST", "127.0.0.1");
  set_variable("PGPORT", port);
  set_variable("PGUSER", db.name());
  set_variable("PGDATABASE", db.name());
  config.bases = {{.name = "variables", .conninfo = "password=secret"}};
  base.conninfo = "service=erp";
  base.settings = {{"lock_timeout", "4s"}};
  start();
  CHECK_VALUE(pool->shared("db").read(
                  "SELECT current_setting('work_mem') || current_setting('lock_timeout')"),
              "3MB4s");
  CHECK_VALUE(pool->shared("variables").read("SELECT current_user::text"), db.name());
  files::remove(services);
  files::remove(passwords);
}

POOL_TEST("a base's settings win over PG variables") {
  set_variable("PGTZ", "Asia/Tokyo");
  set_variable("PGDATESTYLE", "SQL, MDY");
  set_variable("PGGEQO", "on");
  config.bases = {{.name = "plain", .conninfo = base.conninfo}};
  base.settings = {{"TimeZone", "Europe/Paris"}, {"DateStyle", "German, DMY"}, {"geqo", "off"}};
  start();
  constexpr const char* settings_sql =
      "SELECT concat_ws('|', current_setting('timezone'), current_setting('datestyle'),"
      " current_setting('geqo'))";
  for (int i = 0; i < 2; ++i) {
    auto conn = co_await pool->acquire("db");
    CHECK_VALUE(conn.query(settings_sql), "Europe/Paris|ISO, DMY|off");
    co_await conn.script("SET timezone = 'UTC'");
  }
  CHECK_VALUE(pool->shared("db").read(settings_sql), "Europe/Paris|ISO, DMY|off");
  CHECK_VALUE(pool->shared("plain").read(settings_sql), "Asia/Tokyo|ISO, MDY|on");
}

TEST_CASE("a password that has slipped into another value is refused and not shown") {
  const copool::pool_config config{.bases = {{.name = "db", .conninfo = "user= password=marker"}}};
  CHECK_THROWS_WITH(copool::validate(config), Contains("value of user") && !Contains("marker"));
}

POOL_TEST("a password callback follows a change of password") {
  std::atomic<const char*> current{"secret"};
  base.conninfo = db.conninfo_as_role() + " password=outdated";
  base.password = [&] { return std::string{current.load()}; };
  start();
  co_await expect_full_capacity();
  db->run("ALTER ROLE " + db.name() + " PASSWORD 'marker%#@''x'");
  db.terminate_backends();
  UNTIL(stats().open == 0);
  CHECK_FAILS(pool->acquire("db"), "28P01");
  current = "marker%#@'x";
  co_await expect_full_capacity();
  const std::string logged = co_await all_events();
  CHECK_THAT(logged, !Contains("marker") && !Contains("secret"));
}

POOL_TEST("a password callback that throws or hangs costs no slot") {
  const auto calls = std::make_shared<std::atomic<int>>(0);
  base.conninfo = db.conninfo_as_role() + " connect_timeout=1";
  base.password = [calls]() -> std::string {
    const int call = ++*calls;
    calls->notify_all();
    if (call == 1) throw std::runtime_error{"the vault is sealed"};
    if (call == 2) calls->wait(2);  // Until the pool has given up on it, and asked again.
    return "secret";
  };
  start();
  co_await expect_full_capacity();
  const std::string logged = co_await all_events();
  CHECK_THAT(logged, Contains("the vault is sealed") && Contains("did not return in time"));
}
