#include "cli/command.hpp"

using Catch::Contains;
using support::run_copool;

TEST_CASE("bad flags give one line with no password, and exit code 2") {
  const auto [words, message] = GENERATE(table<support::arguments, std::string>({
      {support::arguments{}, "give a command"},
      {{"docter", "password=MARKER"}, "give a command"},
      {{"doctor"}, "CONNINFO"},
      {{"doctor", "port=x", "password", "=", "MARKER"}, "goes in quotes"},
      {{"doctor", "port=x", "--password=MARKER"}, "unknown flag --password"},
      {{"doctor", "port=x", "--timeout", "postgres://app:MARKER@127.0.0.1"}, "--timeout"},
      {{"doctor", "port=x", "--timeout=password=MARKER"}, "--timeout"},
      {{"doctor", "port=x", "--stuck-after", "nan"}, "--stuck-after"},
      {{"size"}, "give --cores"},
      {{"size", "--cores", "0"}, "cores must be from 1"},
      {{"size", "--cores", "-1"}, "--cores"},
      {{"size", "--cores", "2", "--reserved", "4"}, "less than the capacity of 4"},
      {{"size", "--cores", "2", "--consumer", "api:6"}, "NAME:INSTANCES:WEIGHT"},
      {{"size", "--cores", "2", "--consumer", "api:0:1"}, "instances must be"},
      {{"size", "--cores", "2", "--consumer", "api:1:0"}, "weight must be"},
      {{"size", "--cores", "2", "--consumer", "api:3:1:2"}, "max_instances must be from 3"},
      {{"size", "--cores", "2", "--consumer", "a:1:1", "--consumer", "a:1:1"}, "twice"},
      {{"size", "--rate", "10"}, "--statement-ms"},
      {{"size", "--rate", "nan", "--statement-ms", "1"}, "the rate must be"},
      {{"size", "--rate", "1", "--statement-ms", "inf"}, "the statement time must be"},
  }));
  CHECK_THAT(run_copool(words).complaint(2), Contains(message) && !Contains("MARKER"));
}

TEST_CASE("config prints the effective configuration, or the mistake") {
  const support::scratch_file file{R"([bases.db]
    conninfo = "host=127.0.0.1 password=MARKER"
    [environments.live.bases.db]
    size = 9
    password = { env = "COPOOL_TEST_UNSET" })"};
  const support::outcome plain = run_copool({"config", file.path()});
  CHECK(plain.code == 0);
  CHECK_THAT(plain.out, Contains("\nsize = 5\n") && !Contains("MARKER"));

  const support::arguments live{"config", file.path(), "--environment", "live"};
  CHECK_THAT(run_copool(live).complaint(1), Contains(file.path() + ":5: "));
  CHECK_THAT(run_copool(live, {"--skip-secrets"}).out, Contains("\nsize = 9\n"));
}
