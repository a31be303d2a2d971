#include "cli/command.hpp"
#include "support/database.hpp"

#include <copool/testing.hpp>

#include <httplib.h>

#include <thread>

using Catch::Contains;
using support::run_copool;
using support::scratch_file;

namespace {

// The doctor sees a whole server, so each test has its own.
struct clinic {
  explicit clinic(std::map<std::string, std::string> settings = {})
      : server{{.settings = std::move(settings)}} {}

  copool::testing::server server;
  support::observer admin{server.conninfo()};
  std::vector<std::unique_ptr<PGconn, void (*)(PGconn*)>> clients;

  // Connects, sends `sql` without waiting for it, and returns once its session meets `condition`.
  int client(const std::string& application, const std::string& sql = "SELECT 1",
             const std::string& condition = "state = 'idle'", const std::string& login = "") {
    const std::string conninfo =
        server.conninfo() + " application_name='" + application + "' " + login;
    PGconn* added = clients.emplace_back(PQconnectdb(conninfo.c_str()), PQfinish).get();
    REQUIRE(PQsendQuery(added, sql.c_str()) == 1);
    wait_until("count(*) = 1 FROM pg_stat_activity WHERE query <> '' AND pid = " +
               std::to_string(PQbackendPID(added)) + " AND " + condition);
    return PQbackendPID(added);
  }

  void wait_until(const std::string& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
    while (!admin.value<bool>("SELECT " + condition)) {
      REQUIRE(std::chrono::steady_clock::now() < deadline);
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
  }

  support::outcome doctor(const support::arguments& flags = {}, const std::string& login = "") {
    wait_until("count(*) = 0 FROM pg_stat_activity WHERE application_name = 'copool doctor'");
    return run_copool({"doctor", server.conninfo() + ' ' + login}, flags);
  }

  nlohmann::json report(int wanted_code, support::arguments flags = {},
                        const std::string& login = "") {
    flags.emplace_back("--json");
    const support::outcome ran = doctor(flags, login);
    INFO(ran.out);
    CHECK(ran.code == wanted_code);
    return ran.json();
  }
};

constexpr const char* in_transaction = "state = 'idle in transaction'";
constexpr const char* sleeping = "wait_event = 'PgSleep'";
const std::map<std::string, std::string> with_statements{
    {"shared_preload_libraries", "pg_stat_statements"}};

// A histogram of the base "erp" with `quick` times of up to 1 ms, and `slow` ones of 250 to 500 ms.
std::string series(const std::string& kind, int quick, int slow, const std::string& label = "a") {
  std::string text;
  for (const auto& [bound, count] : std::map<std::string, int>{
           {"0.001", quick}, {"0.25", quick}, {"0.5", quick + slow}, {"+Inf", quick + slow}}) {
    text += "copool_" + kind + R"(_seconds_bucket{base="erp",label=")" + label + R"(",le=")" +
            bound + "\"} " + std::to_string(count) + '\n';
  }
  return text;
}

}  // namespace

TEST_CASE("the doctor finds a quiet server healthy, and says what each step lacks") {
  clinic c;
  c.client("erp");
  c.client("erp");
  const support::outcome ran = c.doctor();
  CHECK(ran.code == 0);
  CHECK_THAT(ran.out, Contains("2  idle                 \"erp\"") && Contains("give --config") &&
                          Contains("give --metrics") && Contains("CREATE EXTENSION") &&
                          Contains("--baseline") && Contains("Verdict: no shortage") &&
                          Contains("Set statement_timeout") &&
                          Contains("Set idle_in_transaction_session_timeout"));

  c.admin.run("CREATE EXTENSION pg_stat_statements");
  c.admin.run("ALTER ROLE postgres SET idle_in_transaction_session_timeout = '1min'");
  CHECK_THAT(c.doctor().out,
             Contains("lacks pg_stat_statements: pg_stat_statements must be loaded") &&
                 Contains("is 1min for role postgres") && !Contains("Set idle_in") &&
                 Contains("statement_timeout is off"));
}

TEST_CASE("the doctor blames an abandoned transaction, not the statement behind its lock") {
  clinic c;
  const int holder = c.client("erp", "BEGIN; SELECT pg_advisory_xact_lock(1)", in_transaction);
  c.client("sessions", "SELECT pg_advisory_xact_lock(1)", "wait_event_type = 'Lock'");
  CHECK(c.report(0, {"--stuck-after", "3600"}).at("verdict") == "healthy");

  const auto report = c.report(5, {"--stuck-after", "0"});
  CHECK(report.at("verdict") == "abandoned");
  const auto& oldest = report.at("steps").at(1);
  CHECK(oldest.at("oldest").size() == 3);
  CHECK(oldest.at("idle_in_transaction").at(0).at("pid") == holder);
  CHECK(oldest.at("long_running").at(0).at("blocked_by") == nlohmann::json::array({holder}));
}

TEST_CASE("the doctor finds what holds connections") {
  clinic c;
  const scratch_file metrics{"copool_long_holds{base=\"erp\"} 2\n"};
  CHECK_THAT(c.report(4, {"--metrics", metrics.path()}).at("reasons").dump(),
             Contains("2 leases past hold_warning"));

  const int slow = c.client("erp", "SELECT pg_sleep(100)", sleeping);
  const auto report = c.report(4, {"--stuck-after", "0"});
  CHECK(report.at("verdict") == "held");
  CHECK(report.at("steps").at(1).at("long_running").at(0).at("pid") == slow);
}

TEST_CASE("the doctor tells a full server's fresh connections from forgotten ones") {
  clinic c{{{"max_connections", "10"}}};
  for (int i = 0; i < 7; ++i) c.client("erp");
  CHECK(c.report(0).at("steps").at(2).at("total") == 8);
  c.client("erp");
  CHECK(c.report(3).at("verdict") == "demand");
  CHECK(c.report(5, {"--stuck-after", "0"}).at("verdict") == "abandoned");
}

TEST_CASE("the doctor compares the connections with the configured pools") {
  clinic c{{{"max_connections", "50"}}};
  const scratch_file config{
      "[defaults]\nsize = 1\nsettings.statement_timeout = '5s'\n"
      "[budgets.main]\nconnections = 20\n"
      "[bases.'érp']\nconninfo = { env = 'COPOOL_TEST_UNSET' }\n"
      "[bases.far]\nconninfo = 'host=127.0.0.2'\n"
      "[bases.near]\nmax_overflow = 'unlimited'\nbudget = 'main'\nconninfo = '''" +
      c.server.conninfo() + " application_name=web '''"};
  c.client("web");
  c.client("stranger");
  const auto quiet = c.report(0, {"--config", config.path(), "--processes", "2"});
  CHECK(quiet.at("steps").at(2).at("pools").size() == 2);
  CHECK(quiet.at("steps").at(2).at("unknown_consumers").dump() ==
        R"([{"application":"observer","count":1},{"application":"stranger","count":1}])");
  CHECK(quiet.at("steps").at(5).at("pools_can_open") == 2 * (11 + 20));
  CHECK_THAT(quiet.at("actions").dump(),
             Contains("more than 80%") && !Contains("Set statement_timeout"));

  c.client("érp", "SELECT pg_sleep(100)", sleeping);
  CHECK_THAT(c.doctor({"--config", config.path(), "--stuck-after", "3600"}).out,
             Contains("has 1 busy, with a size of 1") && Contains("Verdict: demand grew"));
}

TEST_CASE("the doctor tells bases with one application_name apart, or judges them together") {
  clinic c;
  c.admin.run("CREATE ROLE clerk LOGIN PASSWORD 'clerk'");
  const std::string defaults = "[defaults]\nsize = 2\nsettings.Application_Name = 'shop'\n";
  const auto entry = [&](const std::string& name, const std::string& login) {
    return "[bases." + name + "]\nconninfo = '" + c.server.conninfo() + ' ' + login + "'\n";
  };
  std::string told = defaults + entry("a.replicas.far", "dbname=a host=127.0.0.2");
  std::string untold = defaults;
  const std::map<std::string, std::string> logins{
      {"a", "dbname=a"}, {"b", "dbname=b"}, {"c", "dbname=b user=clerk password=clerk"}};
  c.admin.run("CREATE DATABASE a");
  c.admin.run("CREATE DATABASE b");
  for (const auto& [name, login] : logins) {
    c.client("shop", "SELECT pg_sleep(100)", sleeping, login);
    told += entry(name, login);
    untold += "[bases." + name + "]\nconninfo = { env = 'COPOOL_TEST_UNSET' }\n";
  }
  c.client("shop");
  const scratch_file config;
  const auto limits = [&](int wanted_code, const std::string& text) {
    config.write(text);
    return c.report(wanted_code, {"--config", config.path(), "--stuck-after", "3600"})
        .at("steps")
        .at(2);
  };

  const auto apart = limits(0, told);
  CHECK(apart.at("pools").size() == 3);
  for (const auto& pool : apart.at("pools")) {
    CHECK(pool.at("busy") == 1);
    CHECK(pool.at("size") == 2);
  }
  CHECK_THAT(apart.at("unknown_consumers").dump(), Contains(R"("shop","count":1)"));
  CHECK(limits(0, untold).at("pools") == nlohmann::json::parse(R"(
    [{"base": "a", "bases": ["a", "b", "c"], "open": 4, "busy": 3, "size": 6, "most": 36}])"));

  c.client("shop", "SELECT pg_sleep(100)", sleeping, "dbname=b");
  limits(3, told);
  limits(0, untold);
  for (int i = 0; i < 2; ++i) c.client("shop", "SELECT pg_sleep(100)", sleeping, "dbname=a");
  limits(3, untold);
}

TEST_CASE("of several hosts the doctor examines the one that takes writes, and says which") {
  clinic c;
  const auto standby = copool::testing::server::standby_of(c.server);
  const std::string first = std::to_string(standby.port());
  const std::string second = std::to_string(c.server.port());
  const std::string both = "host=127.0.0.1,127.0.0.1 port=" + first + ',' + second;
  const auto examined = [](const std::string& port, bool is_standby) {
    return nlohmann::json{{"host", "127.0.0.1"}, {"port", port}, {"standby", is_standby}};
  };
  c.client("erp", "BEGIN", in_transaction);
  CHECK(c.report(5, {"--stuck-after", "0"}, both).at("server") == examined(second, false));
  CHECK_THAT(c.doctor({}, both).out, Contains("127.0.0.1, port " + second + ": a primary"));

  for (const std::string& login :
       {both + " target_session_attrs=any", both + " target_session_attrs=standby",
        both + " port=" + first + ',' + first}) {
    CHECK(c.report(0, {}, login).at("server") == examined(first, true));
  }

  c.server.stop();
  const support::outcome ran = run_copool({"doctor", c.server.conninfo() + ' ' + both});
  CHECK(ran.code == 6);
  CHECK_THAT(ran.out, Contains("port " + first + ": a standby") && Contains("6. Capacity") &&
                          Contains("port " + second + " failed: Connection refused"));
}

TEST_CASE("the doctor tells demand from slower statements by an earlier run") {
  clinic c;
  const scratch_file saved;
  const scratch_file metrics{series("wait", 10'000, 0) + series("statement", 10'000, 0)};
  c.report(0, {"--metrics", metrics.path(), "--save", saved.path()});
  const support::arguments compare{"--metrics", metrics.path(), "--baseline", saved.path()};

  // Too few to move the p95 since the start.
  const std::string waits = series("wait", 10'000, 0) + series("wait", 0, 100, R"(b\"} \\)");
  metrics.write(waits + series("statement", 10'100, 0));
  c.report(0, {"--metrics", metrics.path()});
  const auto grown = c.report(3, compare);
  CHECK(grown.at("steps").at(3).at("bases").at(0).at("p95_wait_seconds").get<double>() ==
        Approx(0.4875));

  metrics.write(waits + series("statement", 10'000, 100));
  CHECK_THAT(c.report(4, compare).at("reasons").dump(), Contains("statements slowed"));

  // The process has restarted.
  metrics.write(series("wait", 5, 0) + series("statement", 5, 0));
  c.report(0, compare);
}

TEST_CASE("the doctor blames leases that last longer, though their statements don't") {
  clinic c;
  const scratch_file saved;
  const scratch_file metrics{series("hold", 1000, 0) + series("statement", 1000, 0)};
  c.report(0, {"--metrics", metrics.path(), "--save", saved.path()});
  metrics.write(series("hold", 1000, 100) + series("statement", 1100, 0) + series("wait", 0, 100));
  CHECK_THAT(
      c.report(4, {"--metrics", metrics.path(), "--baseline", saved.path()}).at("reasons").dump(),
      Contains("leases last longer"));
}

TEST_CASE("the doctor takes one slow connect for no shortage") {
  clinic c;
  const scratch_file metrics{series("wait", 5, 1)};
  c.report(0, {"--metrics", metrics.path()});
}

TEST_CASE("the doctor doesn't take a pool that can't connect for demand") {
  clinic c;
  const std::string failing =
      "copool_waiting{base=\"erp\"} 9\ncopool_connect_failures_total{base=\"erp\"} 4\n";
  const scratch_file metrics{failing};
  CHECK_THAT(c.report(6, {"--metrics", metrics.path()}).at("reasons").dump(),
             Contains("after 4 failed connects"));
  metrics.write(failing + "copool_connections_in_use{base=\"erp\"} 5\n");
  c.report(3, {"--metrics", metrics.path()});
}

TEST_CASE("among many bases, the doctor prints the one in trouble") {
  clinic c;
  std::string text = "copool_waiting{base=\"z\"} 4\n";
  for (int i = 0; i < 30; ++i) text += "copool_waiting{base=\"" + std::to_string(i) + "\"} 0\n";
  const scratch_file metrics{text};
  CHECK_THAT(c.doctor({"--metrics", metrics.path()}).out, Contains("base \"z\": p95 wait"));
}

TEST_CASE("the doctor reads metrics from a URL, and says when it can't") {
  clinic c;
  httplib::Server monitor;
  monitor.Get("/metrics", [](const httplib::Request&, httplib::Response& response) {
    response.set_content("# HELP x\r\ncopool_timeouts_total{base=\"erp\",label=\"\"} 3 17\r\n",
                         "text/plain");
  });
  const std::string port = std::to_string(monitor.bind_to_any_port("127.0.0.1"));
  const std::jthread serving{[&] { monitor.listen_after_bind(); }};
  while (!monitor.is_running()) std::this_thread::yield();
  const std::unique_ptr<httplib::Server, void (*)(httplib::Server*)> stopper{
      &monitor, [](httplib::Server* running) { running->stop(); }};

  CHECK_THAT(c.report(3, {"--metrics", "http://127.0.0.1:" + port}).at("reasons").dump(),
             Contains("3 time-outs"));
  const scratch_file other{"up 1\n"};
  const scratch_file cut{"up 1\ncopool_waiting{base=\"er"};
  for (const auto& [source, cause] : std::map<std::string, std::string>{
           {"http://app:MARKER@127.0.0.1:" + port + "/other", "HTTP 404"},
           {"http://127.0.0.1:" + std::to_string(std::stoi(port) + 65536), "over 65535"},
           {"ftp://127.0.0.1:" + port, "isn't of the form"},
           {other.path() + ".gone", "No such file"},
           {other.path(), "none of copool's series"},
           {cut.path(), "line 2"}}) {
    CHECK_THAT(c.report(6, {"--metrics", source}).dump(), Contains(cause) && !Contains("MARKER"));
  }
}

TEST_CASE("the doctor lists the slowest statements against an earlier run") {
  clinic c{with_statements};
  c.admin.run(R"(CREATE SCHEMA "odd one"; CREATE EXTENSION pg_stat_statements SCHEMA "odd one")");
  for (int i = 0; i < 50; ++i) c.admin.run("SELECT pg_sleep(0.0)");
  const scratch_file saved;
  c.report(0, {"--save", saved.path()});
  c.admin.run("SELECT pg_sleep(0.3)");

  const auto report = c.report(0, {"--baseline", saved.path(), "--save", saved.path()});
  const auto& statements = report.at("steps").at(4).at("statements");
  const auto slow = std::ranges::find_if(statements, [](const nlohmann::json& each) {
    return each.at("statement") == "SELECT pg_sleep($1)";
  });
  REQUIRE(slow != statements.end());
  CHECK(slow->at("calls") == 1);
  CHECK(slow->at("mean_seconds") >= 0.29);
  CHECK_THAT(report.at("reasons").dump(), Contains("pg_sleep($1)"));
}

TEST_CASE("without the privilege, the doctor says so and gives no verdict") {
  clinic c{with_statements};
  c.admin.run("CREATE EXTENSION pg_stat_statements; CREATE ROLE plain LOGIN PASSWORD 'plain'");
  c.client("erp", "BEGIN", in_transaction);
  const std::string login = "user=plain password=plain";
  const auto blind = c.report(6, {"--stuck-after", "0"}, login);
  CHECK(blind.at("steps").at(2).at("total") == 2);
  for (const std::size_t step : {0U, 1U, 4U}) {
    CHECK_THAT(blind.at("steps").at(step).at("lacks").dump(), Contains("GRANT pg_monitor"));
  }
  c.admin.run("GRANT pg_monitor TO plain");
  CHECK_THAT(c.report(5, {"--stuck-after", "0"}, login).dump(), !Contains("GRANT pg_monitor"));
}

TEST_CASE("the doctor shows no value of a statement, and no control character") {
  clinic c{with_statements};
  c.admin.run("CREATE EXTENSION pg_stat_statements");
  for (const std::string sql :
       {"CREATE ROLE one PASSWORD 'MARKER'", "SET app.key = MARKER", "SELECT E'\\'MARKER'",
        "SELECT $a$MARKER$a$", "SELECT $$MARKER$$", "SELECT /* MARKER */ 1", "SELECT --MARKER\n1",
        "SELECT now(); SET app.key = MARKER", "SELECT now() AS at, .41119999777",
        "/* MARKER */ SELECT"}) {
    c.client("erp", "BEGIN", in_transaction);
    PQclear(PQexec(c.clients.back().get(), sql.c_str()));
  }
  c.admin.run(
      "CREATE ROLE \"a\x1B[2J\";"
      "ALTER ROLE \"a\x1B[2J\" SET statement_timeout = 5");
  const scratch_file saved;
  const std::string text = c.doctor({"--stuck-after", "0", "--save", saved.path()}).out;
  CHECK_THAT(text, Contains("SELECT now() AS at, . ...") && Contains("CREATE ...") &&
                       Contains("role a\\x1b[2J"));
  CHECK_THAT(text + c.doctor({"--stuck-after", "0", "--json"}).out + saved.read(),
             !Contains("MARKER") && !Contains("41119999777") && !Contains("\x1B"));
}

TEST_CASE("the doctor's queries can't write, and have a time-out") {
  clinic c{with_statements};
  c.admin.run(R"(
    CREATE EXTENSION pg_stat_statements;
    ALTER VIEW pg_stat_statements RENAME TO real_statements;
    CREATE SEQUENCE visits;
    CREATE VIEW pg_stat_statements AS
      SELECT * FROM real_statements WHERE nextval('public.visits') > 0)");
  CHECK_THAT(c.doctor().out, Contains("in a read-only transaction"));
  c.client("erp", "BEGIN; LOCK real_statements", in_transaction);
  const support::outcome blocked = c.doctor({"--timeout", "3"});
  CHECK_THAT(blocked.out + blocked.err, Contains("statement timeout") || Contains("didn't answer"));
}

TEST_CASE("the doctor reads a first-version run, and overwrites no other file") {
  clinic c;
  const std::string first_version = R"({"format": "copool doctor run", "version": 1,
    "taken_at": "2027-01-01T00:00:00Z", "connections": 17, "statements": {"1/2": {"calls": 1, "seconds": 1}},
    "bases": {"erp": {"timeouts": 3, "hold": [], "statement": [],
                      "wait": [{"count": 9, "up_to_seconds": 0.5}]}}})";
  const scratch_file saved{first_version};
  const scratch_file metrics{series("wait", 11, 9) + "copool_timeouts_total{base=\"erp\"} 3"};
  c.report(3, {"--metrics", metrics.path()});
  CHECK(c.report(0, {"--metrics", metrics.path(), "--baseline", saved.path()})
            .at("steps")
            .at(2)
            .at("earlier_total") == 17);

  for (const auto& [content, cause] : std::map<std::string, std::string>{
           {R"({"format": "copool doctor run", "version": 2})", "version 2"},
           {first_version.substr(0, 100), "damaged"},
           {"my notes", "isn't a run"}}) {
    saved.write(content);
    CHECK_THAT(c.doctor({"--baseline", saved.path()}).complaint(1), Contains(cause));
    CHECK(c.doctor({"--save", saved.path()}).code == 1);
    CHECK(saved.read() == content);
  }
}

TEST_CASE("a server that the doctor can't reach gives one line with no password") {
  copool::testing::server server;
  const std::string address = "127.0.0.1:" + std::to_string(server.port());
  const auto complaint = [](const std::string& conninfo) {
    const std::string line = run_copool({"doctor", conninfo, "--timeout", "2"}).complaint(1);
    CHECK_THAT(line, !Contains("MARKER"));
    return line;
  };
  CHECK_THAT(complaint(server.conninfo() + " password=MARKER"), Contains("can't connect"));
  CHECK_THAT(complaint(server.conninfo() + " password=a MARKER"), Contains("conninfo: "));
  CHECK_THAT(complaint(server.conninfo() + " user= password=MARKER"),
             Contains("inside the value of user"));
  CHECK_THAT(complaint("postgres://app:MARKER%zz@" + address), Contains("conninfo: "));
  copool::testing::server stopped;
  stopped.stop();
  CHECK_THAT(complaint(server.conninfo() + " password=MARKER host=127.0.0.1,127.0.0.1 port=" +
                       std::to_string(stopped.port()) + ',' + std::to_string(server.port())),
             Contains("refused; ") && Contains("password authentication failed"));
  server.freeze();
  CHECK_THAT(complaint(server.conninfo()), Contains("timeout expired"));
  server.thaw();
  server.stop();
  CHECK_THAT(complaint("postgres://app:MARKER@" + address), Contains("refused"));
}
