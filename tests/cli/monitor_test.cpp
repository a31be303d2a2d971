#ifdef WITH_MONITOR

#include "cli/command.hpp"
#include "support/fixture.hpp"

#include <copool/monitor.hpp>
#include <copool/testing.hpp>

TEST_CASE("the doctor reads a running pool's own metrics") {
  const copool::testing::server server;
  const std::string name = R"(a "b" \ c)";
  copool::pool pool{copool::pool_config{.bases = {{.name = name,
                                                   .conninfo = server.conninfo(),
                                                   .size = 1,
                                                   .max_overflow = 0,
                                                   .acquire_timeout = 60s,
                                                   .hold_warning = 0s}}}};
  const copool::monitor monitor{pool, {.listen = copool::listener_options{}}};
  const support::scratch_file config{"bases.'" + name + "'.conninfo = ''"};

  const auto exhaust_and_examine = [&]() -> task {
    auto held = co_await pool.acquire(name);
    co_await held.query("SELECT pg_sleep(0.1)");
    CHECK_FAILS(pool.acquire(name, {.timeout = 1ms}), errc::acquire_timeout);

    const auto report =
        support::run_copool({"doctor", server.conninfo(), "--json", "--config", config.path(),
                             "--metrics", "http://127.0.0.1:" + std::to_string(monitor.port())})
            .json();
    CHECK(report.at("verdict") == "demand");
    const auto& steps = report.at("steps");
    CHECK(steps.at(2).at("pools").at(0).at("open") == 1);
    const auto& waits = steps.at(3).at("bases").at(0);
    CHECK(waits.at("base") == name);
    CHECK(waits.at("timeouts") == 1);
    CHECK(waits.at("in_use") == 1);
    CHECK(waits.at("limit") == 1);
    CHECK(waits.at("p95_wait_seconds") > 0);
    CHECK(steps.at(4).at("bases").at(0).at("p95_seconds") > 0.1);
  };
  asio::io_context io{1};
  support::run(io, exhaust_and_examine());
}

#endif
