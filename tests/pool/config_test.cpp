#include "support/fixture.hpp"

namespace {

std::string complaint_about(copool::pool_config config) {
  try {
    const copool::pool pool{std::move(config)};
  } catch (const copool::error& failure) {
    CHECK(failure.code() == errc::bad_config);
    return failure.what();
  }
  return "it was accepted";
}

std::string complaint_about(const copool::base_config& base) {
  return complaint_about(copool::pool_config{.bases = {base}});
}

}  // namespace

TEST_CASE("a bad configuration names the base and the field") {
  const auto check = [&](const copool::base_config& base, const char* field) {
    CHECK_THAT(complaint_about(base), Contains("\"erp\""));
    CHECK_THAT(complaint_about(base), Contains(field));
  };
  check({.name = "erp", .conninfo = "not a conninfo"}, "conninfo");
  check({.name = "erp", .conninfo = "sslmode=sometimes"}, "sslmode");
  check({.name = "erp", .conninfo = "port=http"}, "port");
  check({.name = "erp", .size = 2, .min_size = 3}, "min_size");
  check({.name = "erp", .size = 0, .max_overflow = 0}, "max_overflow");
  check({.name = "erp", .size = static_cast<std::size_t>(-5)}, "size");
  check({.name = "erp", .overflow_linger = -1ms}, "overflow_linger");
  check({.name = "erp", .acquire_timeout = -1s}, "acquire_timeout");
  check({.name = "erp", .idle_timeout = -1s}, "idle_timeout");
  check({.name = "erp", .ping_after = -1s}, "ping_after");
  check({.name = "erp", .max_lifetime = -1s}, "max_lifetime");
  check({.name = "erp", .hold_warning = -1s}, "hold_warning");
  check({.name = "erp", .settings = {{"a=b", "c"}}}, "settings");
  CHECK_THAT(complaint_about(copool::pool_config{.bases = {{.name = "erp"}, {.name = "erp"}}}),
             Contains("\"erp\": name: is used twice"));
  CHECK_THAT(complaint_about(copool::pool_config{.bases = {{.name = "erp"}, {}}}),
             Contains("bases[1]: name"));
  CHECK_THAT(complaint_about(copool::pool_config{.sweep_interval = -1s}),
             Contains("sweep_interval"));
}

TEST_CASE("a malformed conninfo does not show its password") {
  for (const char* conninfo :
       {"postgresql://u:MARKER%zz@127.0.0.1/db", "postgresql://u:a@MARKER@127.0.0.1/db",
        "postgresql://u:MARKER/MARKER@127.0.0.1/db", "postgresql://u:a@MARKER/b@127.0.0.1/db",
        "postgresql://u:MARKER@[::1/db", "postgresql://u:a@b?MARKER@127.0.0.1/db",
        "host=127.0.0.1 password=a MARKER", "password=a MARKER=b", "password='MARKER",
        "postgre://u:MARKER@127.0.0.1/db", "postgresql://u:MARKER\"%@127.0.0.1/db"}) {
    INFO(conninfo);
    CHECK_THAT(complaint_about({.name = "erp", .conninfo = conninfo}),
               Contains("conninfo") && !Contains("MARKER"));
  }
}

TEST_CASE("an event is one line whatever its text") {
  const copool::event happened{.kind = event_kind::long_hold,
                               .base = "a\"b",
                               .label = "x\ny",
                               .message = "one\r\ntwo",
                               .severity = copool::severity::warning};
  CHECK(to_string(happened) == R"(warning long_hold base="a\"b" label="x\x0ay": one\x0d\x0atwo)");
}

POOL_TEST("a wrong password or database or setting fails at once and shows no password") {
  const std::string good = base.conninfo;
  const auto attempt = [&](const char* sqlstate) -> task {
    start();
    const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 1h}));
    CHECK(failure.code() == errc::connect_failed);
    CHECK(failure.sqlstate() == sqlstate);
    const std::string log = co_await all_events();
    CHECK_THAT(failure.what() + log, Contains(sqlstate) && !Contains("MARKER"));
    CHECK(stats().errors > 0);
  };
  base.conninfo = good + R"( password='MARKER%#@\'"')";
  co_await attempt("28P01");
  base.conninfo = good + " dbname=missing";
  co_await attempt("3D000");
  base.conninfo = good;
  base.settings["work_mem"] = "plenty";
  co_await attempt("22023");
  base.settings.clear();
  base.warm_up.emplace_back("SELECT * FROM missing");
  co_await attempt("42P01");
}

POOL_TEST("settings and start-up options and role defaults are the same for every lease") {
  db->run("CREATE ROLE " + db.name() + "_team; GRANT " + db.name() + "_team TO " + db.name());
  db->run("ALTER ROLE " + db.name() + " SET role = " + db.name() + "_team");
  base.conninfo = db.conninfo_as_role() + " options='-c lock_timeout=7s'";
  base.settings["search_path"] = "a, \"b c\"";
  base.settings["app.note"] = R"(it's a \ -c work_mem=1GB)";
  base.settings["application_name"] = "mine";
  start();
  const std::string wanted = db.name() + R"(_team|7s|a, "b c"|it's a \ -c work_mem=1GB|mine)";
  for (int i = 0; i < 3; ++i) {
    auto conn = co_await pool->acquire("db");
    CHECK_VALUE(conn.query("SELECT concat_ws('|', current_user, current_setting('lock_timeout'),"
                           " current_setting('search_path'), current_setting('app.note'),"
                           " current_setting('application_name'))"),
                wanted);
    co_await conn.script(
        "SET ROLE NONE; SET lock_timeout = 0; SET search_path = x; SET app.note = ''");
  }
  CHECK(stats().created == 1);
}

POOL_TEST("connections get keepalives that find a vanished host") {
  base.conninfo += " keepalives_count=9";
  start();
  auto conn = co_await pool->acquire("db");
  const int socket = PQsocket(co_await conn.native_handle());
  const auto option = [&](int name) {
    int value = 0;
    socklen_t size = sizeof value;
    ::getsockopt(socket, IPPROTO_TCP, name, &value, &size);
    return value;
  };
  CHECK(option(TCP_KEEPIDLE) == 30);
  CHECK(option(TCP_KEEPCNT) == 9);
  CHECK(option(TCP_USER_TIMEOUT) == 60'000);
}
