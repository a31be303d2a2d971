#include "config/scratch_file.hpp"
#include "support/fixture.hpp"

#include <copool/config_file.hpp>

#include <cstdlib>
#include <random>

namespace {

using support::scratch_file;

const std::string one_base = "[bases.db]\nconninfo = 'host=127.0.0.1'\n";

copool::pool_config loaded(const std::string& text, const std::string& environment = "") {
  return copool::load_config(scratch_file{text}.path(), environment);
}

// The message, without the file's name.
std::string refusal(const std::string& text, const std::string& environment = "") {
  const scratch_file file{text};
  try {
    static_cast<void>(copool::load_config(file.path(), environment));
  } catch (const copool::error& failure) {
    const std::string message = failure.what();
    CHECK(failure.code() == errc::bad_config);
    REQUIRE(message.starts_with(file.path()));
    return message.substr(file.path().size());
  }
  return "accepted";
}

}  // namespace

TEST_CASE("every field of a base is read, and shown as it was written") {
  const std::string text = R"toml(version = 1
sweep_interval = "90s"
timers = "asio"

[budgets.main]
connections = 40

[bases."erp 1"]
conninfo = "host=127.0.0.1"
password = "(hidden)"
size = 7
min_size = 2
max_overflow = "unlimited"
overflow_linger = "1ms"
acquire_timeout = "2s"
idle_timeout = "3min"
ping_after = "4h"
max_lifetime = "5d"
hold_warning = "0s"
reset_session = false
warm_up = ["SELECT 'a'", "SELECT \"b\"\n"]
query_timeout = "6ms"
ping_timeout = "7ms"
statement_cache_size = 8
max_dedicated = 9
max_shared_queue = 10
budget = "main"
max_replica_lag = "11s"
pooler = "session"
always_shown = true

[bases."erp 1".settings]
lock_timeout = "5s"

[bases."erp 1".replicas.east]
conninfo = "host=127.0.0.2"
budget = ""
)toml";
  const copool::pool_config config = loaded(text);
  CHECK(copool::describe(config) == text);
  CHECK(config.sweep_interval == 90s);
  CHECK(config.timers == copool::timer_source::asio);
  CHECK(config.budgets.at(0).connections == 40);

  const copool::base_config& base = config.bases.at(0);
  CHECK(base.name == "erp 1");
  CHECK(base.password() == "(hidden)");
  CHECK(std::vector{base.size, base.min_size, base.max_overflow, base.statement_cache_size,
                    base.max_dedicated, base.max_shared_queue} ==
        std::vector<std::size_t>{7, 2, copool::unlimited, 8, 9, 10});
  CHECK(std::vector{base.overflow_linger, base.acquire_timeout, base.idle_timeout, base.ping_after,
                    base.max_lifetime, base.hold_warning, base.query_timeout, base.ping_timeout,
                    base.max_replica_lag} ==
        std::vector<std::chrono::milliseconds>{1ms, 2s, 3min, 4h, 120h, 0s, 6ms, 7ms, 11s});
  CHECK_FALSE(base.reset_session);
  CHECK(base.always_shown);
  CHECK(base.pooler == copool::pooler_mode::session);
  CHECK(base.replicas.at(0) == copool::replica_config{"east", "host=127.0.0.2", ""});
}

TEST_CASE("what a file leaves out has the library's default") {
  CHECK(copool::describe(loaded(one_base)) ==
        copool::describe({.bases = {{.name = "db", .conninfo = "host=127.0.0.1"}}}));
}

TEST_CASE("a base overrides the defaults, and an environment overrides each") {
  const std::string text = R"(
    defaults = { size = 1, max_overflow = 1, max_dedicated = 1, max_shared_queue = 1, settings = { a = 1, b = 1.5 } }
    bases.db = { conninfo = "", max_dedicated = 3, max_shared_queue = 3, settings = { c = true } }
    [environments.live]
    sweep_interval = "1s"
    defaults = { max_overflow = 2, max_dedicated = 2, max_shared_queue = 2 }
    bases.db = { max_shared_queue = 4, settings = { a = "four" } }
    bases.extra = { new = true, conninfo = "" }
  )";
  const auto counts = [](const copool::base_config& base) {
    return std::vector{base.size, base.max_overflow, base.max_dedicated, base.max_shared_queue};
  };
  const copool::pool_config plain = loaded(text);
  REQUIRE(plain.bases.size() == 1);
  CHECK(counts(plain.bases[0]) == std::vector<std::size_t>{1, 1, 3, 3});

  const copool::pool_config live = loaded(text, "live");
  REQUIRE(live.bases.size() == 2);
  CHECK(live.sweep_interval == 1s);
  CHECK(counts(live.bases[0]) == std::vector<std::size_t>{1, 2, 3, 4});
  CHECK(counts(live.bases[1]) == std::vector<std::size_t>{1, 2, 2, 2});
  CHECK(live.bases[0].settings ==
        std::map<std::string, std::string>{{"a", "four"}, {"b", "1.5"}, {"c", "on"}});
  CHECK(refusal(text, "life") == R"(: unknown environment "life"; the nearest is "live")");
}

TEST_CASE("an environment adds what it marks as new, or what can't be a misspelling") {
  const std::string text = R"(
    bases.tenant1 = { conninfo = "", replicas.east.conninfo = "port=1" }
    [environments.live.bases]
    tenant1.replicas.west = { new = true, conninfo = "port=2" }
    tenant2 = { new = true, conninfo = "", replicas.east.conninfo = "port=1" })";
  const copool::pool_config live = loaded(text, "live");
  CHECK(live.bases.at(0).replicas.size() == 2);
  CHECK(live.bases.at(1).replicas.size() == 1);
  CHECK(loaded("environments.live.bases.db.conninfo = ''", "live").bases.size() == 1);
}

POOL_TEST("a setting overrides the same setting in another case") {
  pool.emplace(loaded("[defaults]\nsettings.timezone = 'Asia/Tokyo'\n[bases.db]\nconninfo = '" +
                      db.conninfo() + "'\nsettings.TimeZone = 'Europe/Warsaw'"));
  CHECK_VALUE(pool->shared("db").read("SELECT current_setting('timezone')"), "Europe/Warsaw");
}

POOL_TEST("the most specific password is used, be it a key or part of a conninfo") {
  db->run("ALTER ROLE " + db.name() + R"( PASSWORD 'it''s a \')");
  const std::string right = R"(password = "it's a \\")"
                            "\n";
  const std::string wrong = "password = 'wrong'\n";
  const auto address = [&](const std::string& password) {
    return "conninfo = \"" + db.conninfo_as_role() + " password=" + password + "\"\n";
  };
  const std::string with_right = address(R"('it\\'s a \\\\')");
  const std::string with_wrong = address("wrong");
  const std::string with_none = address("''");
  const std::string own = "[bases.db]\n";
  const std::string replica = "[bases.db.replicas.east]\n";
  const std::string live = "[environments.live.bases.db]\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"db", "[defaults]\n" + wrong + own + with_right + live},
      {"db", "[environments.live.defaults]\n" + wrong + own + with_right},
      {"db", own + with_wrong + wrong + live + with_right},
      {"db", own + with_wrong + right + live},
      {"db", own + with_wrong + live + right},
      {"db", "[defaults]\n" + right + own + with_none + replica + with_wrong + live},
      {"db/east", "[defaults]\n" + wrong + own + with_none + replica + with_right + live},
      {"db/east", own + with_none + wrong + replica + with_right + live},
      {"db/east", "[defaults]\n" + right + own + with_wrong + replica + with_none + live}};
  for (const auto& each : cases) {
    INFO(each.second);
    const copool::pool_config read = loaded(each.second, "live");
    CHECK_THAT(copool::describe(read), !Contains("wrong") && !Contains("s a "));
    pool.emplace(read);
    const auto conn = co_await pool->acquire<copool::nothrow>(each.first, {.timeout = 30s});
    CHECK(conn.has_value());
  }
}

TEST_CASE("a time is the sum of its parts") {
  const auto read = [](const std::string& time) {
    return loaded(one_base + "idle_timeout = '" + time + "'").bases[0].idle_timeout;
  };
  CHECK(read("1m30s") == 90s);
  CHECK(read(" 5 min") == 5min);
  CHECK(read("1.1s") == 1100ms);

  std::mt19937 random{1};
  for (int round = 0; round < 50; ++round) {
    const auto part = [&] { return static_cast<int>(random() % 999); };
    const std::array<int, 4> parts{part(), part(), part(), part()};
    const auto [h, min, s, ms] = parts;
    CHECK(read(std::to_string(h) + "h" + std::to_string(min) + "min " + std::to_string(s) + "s" +
               std::to_string(ms) + "ms") == h * 1h + min * 1min + s * 1s + ms * 1ms);
  }
}

TEST_CASE("a mistake gives its line and the nearest valid spelling") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"idle_timout = '1s'",
       R"(:3: bases.db.idle_timout: unknown key; the nearest is "idle_timeout")"},
      {"max_size = 1", R"(:3: bases.db.max_size: unknown key; the nearest is "size")"},
      {"MinSize = 1", R"(:3: bases.db.MinSize: unknown key; the nearest is "min_size")"},
      {"\"a\\u001b\" = 1", R"(:3: bases.db."a\u001B": unknown key)"},
      {"[budget.main]", ":3: budget: unknown key; the nearest is \"budgets\""},
      {"[default]", R"(:3: default: unknown key; the nearest is "defaults")"},
      {"sweep_interval = '1s'", ":3: bases.db.sweep_interval: belongs above the first [table]"},
      {"[defaults]\nconninfo = ''", ":4: defaults.conninfo: belongs in a base"},
      {"[environments.live]\nsize = 1", ":4: environments.live.size: belongs in [defaults] or"},
      {"size = '5'", ":3: bases.db.size: must be a whole number; a number has no quotes"},
      {"size = 'unlimited'", ":3: bases.db.size: must be a whole number"},
      {"size = 5.5", ":3: bases.db.size: must be a whole number, not a floating-point number"},
      {"max_overflow = -1",
       R"(:3: bases.db.max_overflow: is negative, and must be a whole number or "unlimited")"},
      {"reset_session = 1", ":3: bases.db.reset_session: must be true or false, not an integer"},
      {"warm_up = [\n'a',\n1]", ":5: bases.db.warm_up[1]: must be a string"},
      {"settings = 1", ":3: bases.db.settings: must be a table"},
      {"settings.app.id = 1", "a name with a dot goes in quotes"},
      {"pooler = 'transactions'", R"(; the nearest is "transaction")"},
      {"ping_after = 30",
       R"(:3: bases.db.ping_after: the time has no unit; write "30s" or "30ms")"},
      {"ping_after = '1m30'", R"(the time has no unit; write "1m30s")"},
      {"ping_after = '30 secs'", R"(the nearest is "30s")"},
      {"ping_after = '30SEC'", R"(the nearest is "30s")"},
      {"ping_after = '9 millis'", R"(the nearest is "9ms")"},
      {"ping_after = '1w'", "the unit is none of ms, s, min, h and d"},
      {"ping_after = '5 mins'", R"(the nearest is "5min")"},
      {"ping_after = '2 hours'", R"(the nearest is "2h")"},
      {"ping_after = '-1s'", ":3: bases.db.ping_after: must be a time such as"},
      {"ping_after = '1,5s'", ":3: bases.db.ping_after: must be a time such as"},
      {"ping_after = '0.4ms'", "must be a whole number of milliseconds"},
      {"ping_after = '99999999999999999999h'", "is over the limit"},
      {"ping_after = 30s", R"(times go in quotes, as in "30s")"},
      {"budget = 'mian'\n[budgets.main]\nconnections = 9",
       R"(:3: bases.db.budget: unknown budget "mian"; the nearest is "main")"},
      {"[budgets.main]", R"(:3: budgets.main: has no "connections")"},
      {"[bases.b]\nconninfo = 'user=a\u00A0dbname=b'",
       ":4: bases.b.conninfo: has a no-break space"},
      {"[bases.other]", R"(:3: bases.other: has no "conninfo")"},
      {"[bases.db.replicas.east]", R"(:3: bases.db.replicas.east: has no "conninfo")"},
      // In an environment that isn't chosen.
      {"[environments.live.bases.db]\nsise = 1",
       ":4: environments.live.bases.db.sise: unknown key"},
      {"[environments.live.defaults]\nping_after = 1", ":4: environments.live.defaults.ping_after"},
      {"[environments.live.bases.bd]", R"(overrides no base; the nearest is "db")"},
      {"[environments.live.budgets.main]\nconnections = 9", "overrides no budget"},
      {"[environments.live.bases.bd]\nconninfo = ''",
       R"(:3: environments.live.bases.bd: overrides no base; the nearest is "db"; to add one, write new = true)"},
      {"replicas.east.conninfo = 'port=1'\n[environments.live.bases.db.replicas.eats]\nconninfo = "
       "'port=2'",
       R"(:4: environments.live.bases.db.replicas.eats: overrides no replica; the nearest is "east")"},
      {"[environments.live.bases.more]\nnew = true",
       R"(:3: environments.live.bases.more: has no "conninfo")"},
      {"[environments.live.bases.db]\nnew = true",
       ":4: environments.live.bases.db.new: the base is there"},
      {"new = true", ":3: bases.db.new: belongs in a base or a replica that an environment adds"},
      {"settings.TimeZone = 'UTC'\nsettings.timezone = 'UTC'",
       R"(:4: bases.db.settings.timezone: is the same setting as "TimeZone" on line 3)"},
      // What the pool itself refuses.
      {"min_size = 6", ":3: bases.db.min_size: is greater than size"},
      {"[defaults]\nping_timeout = '0s'", ":4: defaults.ping_timeout: must be positive"},
      {"[budgets.main]\nconnections = 1", ":4: budgets.main.connections: "},
      {"[bases.db.replicas.east]\nconninfo = 'port=x'", ":4: bases.db.replicas.east.conninfo: "},
  }));
  CHECK_THAT(refusal(one_base + line), Contains(message));
}

TEST_CASE("a file that can't be right as a whole is refused") {
  CHECK_THAT(refusal("version = 2\nnovelty = 1"),
             Contains(":1: version: the file is of version 2"));
  CHECK_THAT(refusal(""), Contains("there is no base"));
  CHECK(refusal("sweep_interval = '0s'\n" + one_base) == ":1: sweep_interval: must be positive");
  CHECK_THAT(refusal("\xFF\xFE#"), Contains("UTF-8"));
  CHECK_THAT(refusal(std::string((16U << 20U) + 1, ' ')), Contains("limit of 16 MiB"));
  CHECK_THAT(refusal("a = " + std::string(100'000, '[')), Contains("depth"));
  std::string deep_key = "\n";
  while (deep_key.size() < 1'000'000) deep_key += "a.";
  CHECK_THAT(refusal(deep_key + "a = 1"), Contains(":2: is over the limit"));
  CHECK_THROWS_WITH(copool::load_config("no/such.toml"),
                    Contains("no/such.toml: can't be read: No"));
  CHECK_THROWS_WITH(copool::load_config("."), Contains("Is a directory"));
}

TEST_CASE("secrets come from the environment, and only those that are in effect") {
  const std::string text = R"([bases.db]
    conninfo = { env = "COPOOL_TEST_URL" }
    password = { env = "COPOOL_TEST_SECRET" }
    [environments.local.bases]
    db = { conninfo = "", password = "" })";
  ::unsetenv("COPOOL_TEST_URL");
  CHECK(refusal(text) ==
        ":2: bases.db.conninfo: the environment variable COPOOL_TEST_URL is not set");
  CHECK_FALSE(loaded(text, "local").bases[0].password);
  CHECK(copool::load_config(scratch_file{text}.path(), "", copool::missing_secret::leave_empty)
            .bases.size() == 1);
  ::setenv("COPOOL_TEST_URL", "", 1);
  CHECK_THAT(refusal(text), Contains("COPOOL_TEST_URL is empty"));

  ::setenv("COPOOL_TEST_URL", "postgresql://app:MARKER@127.0.0.1/erp?options=-ca.b%3DMARKER", 1);
  ::setenv("COPOOL_TEST_SECRET", "MARKER' host=127.0.0.2", 1);
  const copool::pool_config config = loaded(text + "\n[defaults.settings]\n'app.key' = 'MARKER'");
  CHECK(config.bases[0].conninfo == std::getenv("COPOOL_TEST_URL"));
  CHECK(config.bases[0].password() == "MARKER' host=127.0.0.2");
  CHECK_THAT(copool::describe(config), Contains("dbname=erp") && !Contains("MARKER"));

  ::setenv("COPOOL_TEST_URL", "MARKER", 1);
  CHECK_THAT(refusal(text), Contains(":2: ") && Contains("COPOOL_TEST_URL") && !Contains("MARKER"));
}

TEST_CASE("no refusal shows any of a secret") {
  const std::string value = GENERATE(
      as<std::string>{}, "ZQZQ", "trZQ", "7777777777777777777777777", "7777", "77ZQ", "\"a\\ZQ\"",
      "'a'ZQ'", "'ZQ", "['ZQ']", "{ env = 'a:ZQ@b' }", "{ env = 7777 }", "7777-77-77", "7.7e7777");
  CHECK_THAT(refusal(one_base + "password = " + value),
             Catch::StartsWith(":3:") && !Contains("Z") && !Contains("77"));
}

TEST_CASE("the sample loads in each of its environments") {
  for (const char* name : {"ERP_URL", "ERP_REPLICA_URL"}) ::setenv(name, "host=127.0.0.1", 1);
  ::setenv("SESSIONS_PASSWORD", "secret", 1);
  CHECK(copool::load_config(SAMPLE_FILE, "development").bases.at(0).min_size == 0);
  CHECK(copool::load_config(SAMPLE_FILE, "staging").bases.at(0).size == 2);
  CHECK(copool::load_config(SAMPLE_FILE, "production").bases.at(0).replicas.size() == 1);

  ::unsetenv("ERP_REPLICA_URL");
  CHECK_NOTHROW(
      copool::load_config(SAMPLE_FILE, "production", copool::missing_secret::leave_empty));

  std::string from_windows = "\xEF\xBB\xBF";
  for (const char each : scratch_file::content_of(SAMPLE_FILE)) {
    from_windows += each == '\n' ? "\r\n" : std::string{each};
  }
  CHECK(copool::describe(loaded(from_windows)) ==
        copool::describe(copool::load_config(SAMPLE_FILE)));
}

TEST_CASE("a damaged sample is loaded or refused with its place") {
  const std::string sample = scratch_file::content_of(SAMPLE_FILE);
  constexpr std::string_view noise = "[]{}=.,\"'#\n\\ -_0a\x01\xC3";
  std::mt19937 random{2};
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string text = sample;
    text.replace(random() % text.size(), random() % 4, 1, noise[random() % noise.size()]);
    const std::string outcome = refusal(text, "development");
    CHECK(outcome.find('\n') == std::string::npos);
    if (outcome != "accepted") ++refused;
  }
  CHECK(refused > 200);
}

POOL_TEST("a reload applies a good file, and a bad one changes nothing") {
  ::setenv("COPOOL_TEST_URL", (db.conninfo_as_role() + " password=''").c_str(), 1);
  ::setenv("COPOOL_TEST_SECRET", "secret", 1);
  const std::string start = "[defaults]\npassword = { env = 'COPOOL_TEST_SECRET' }\n";
  const std::string address = "conninfo = { env = 'COPOOL_TEST_URL' }\n";
  const scratch_file file{start + "[bases.db]\nsize = 1\n" + address};
  pool.emplace(copool::load_config(file.path()));
  auto held = co_await pool->acquire("db");

  const std::string grown = start + "[bases.db]\nsize = 3\n" + address + "[bases.more]\n" + address;
  file.write(grown + "min_size = 99");
  CHECK_THROWS_WITH(pool->reconfigure(copool::load_config(file.path())), Contains("min_size"));
  CHECK(stats().limit == 1);
  CHECK_THROWS_AS(pool->stats("more"), copool::error);

  file.write(grown);
  pool->reconfigure(copool::load_config(file.path()));
  CHECK(stats().limit == 3);
  CHECK_VALUE(held.query("SELECT 1"), 1);
  CHECK_VALUE(pool->shared("more").read("SELECT current_user::text"), db.name());
}
