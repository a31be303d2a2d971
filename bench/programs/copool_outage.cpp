// How promptly copool reacts while its server is away, comes back or is replaced, and what
// connecting costs the thread of a request. Each case has a server of its own.

#include <libpq-fe.h>

#include <algorithm>
#include <asio/use_awaitable.hpp>
#include <copool/testing.hpp>
#include <functional>
#include <future>
#include <memory>
#include <thread>

#include "harness/copool_setup.hpp"

namespace {

using namespace std::chrono_literals;
using bench::base_name;
using bench::clock;
using copool::testing::server;

double in_milliseconds(clock::duration time) {
  return std::chrono::duration<double, std::milli>{time}.count();
}

bench::figures spread_of(std::vector<clock::duration> times) {
  std::ranges::sort(times);
  return {{"longest ms", in_milliseconds(times.back())},
          {"p50 ms", in_milliseconds(times[times.size() / 2])}};
}

copool::pool_config config_for(const server& own, const bench::options& given) {
  copool::pool_config config = bench::pool_config(given);
  config.bases.front().conninfo = "sslmode=disable " + own.conninfo();
  config.on_event = [](const copool::event&) {};
  return config;
}

// The pool has connections when the trouble begins, and pings each before it lends it.
bench::figures overrun(const bench::options& given, void (server::*trouble)()) {
  server own;
  copool::pool_config config = config_for(own, given);
  config.bases.front().ping_after = 0ms;
  copool::pool pool{std::move(config)};
  bench::open_all(pool);
  (own.*trouble)();

  std::vector<clock::duration> overruns;
  const auto end = clock::now() + given.seconds("duration");
  const auto caller = [&](std::chrono::milliseconds timeout) -> asio::awaitable<void> {
    while (clock::now() < end) {
      const clock::time_point due = clock::now() + timeout;
      const auto conn = co_await pool.acquire<copool::nothrow>(base_name, {.timeout = timeout});
      overruns.push_back(clock::now() - due);
      bench::check(conn.code() == copool::errc::acquire_timeout, "an acquire didn't time out");
    }
  };
  asio::io_context io;
  for (std::size_t i = 0; i < given.count("coroutines"); ++i)
    asio::co_spawn(io, caller(std::chrono::milliseconds{20 + i}), bench::rethrow);
  io.run();
  own.thaw();
  return spread_of(std::move(overruns));
}

// The last time at which it is known not to have accepted connections.
clock::time_point bring_back(server& own) {
  clock::time_point refused = clock::now();
  auto starting = std::async(std::launch::async, [&] { own.start(); });
  for (auto asked = refused; starting.wait_for(2ms) == std::future_status::timeout;
       asked = clock::now()) {
    if (PQping(own.conninfo().c_str()) == PQPING_OK) break;
    refused = asked;
  }
  starting.get();
  return refused;
}

// Each outage is long enough for the back-off to reach its ceiling.
bench::figures comeback(const bench::options& given) {
  server own;
  copool::pool pool{config_for(own, given)};
  std::vector<clock::duration> delays;
  while (delays.size() < given.count("outages")) {
    bench::open_all(pool);
    own.stop();
    auto accepting = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(1s);
      return bring_back(own);
    });
    clock::time_point served;
    const auto caller = [&]() -> asio::awaitable<void> {
      auto conn = co_await pool.acquire(base_name, {.timeout = 1min});
      co_await conn.query("SELECT 1");
      served = clock::now();
    };
    asio::io_context io;
    asio::co_spawn(io, caller(), bench::rethrow);
    io.run();
    delays.push_back(served - accepting.get());
  }
  return spread_of(std::move(delays));
}

void run_on(const server& own, const char* sql) {
  const std::unique_ptr<PGconn, void (*)(PGconn*)> conn{PQconnectdb(own.conninfo().c_str()),
                                                        PQfinish};
  const std::unique_ptr<PGresult, void (*)(PGresult*)> reply{PQexec(conn.get(), sql), PQclear};
  bench::check(*PQresultErrorMessage(reply.get()) == '\0' && reply != nullptr, sql);
}

void make_read_only(server& own) {
  run_on(own, "ALTER SYSTEM SET default_transaction_read_only = on");
  run_on(own, "SELECT pg_reload_conf()");
}

// Callers write throughout, half of them on leases and half by shared statements. Each one's delay
// runs from the order to promote, so it includes the server's own time for that.
bench::figures failover(const bench::options& given, const std::function<void(server&)>& trouble) {
  server old;
  run_on(old, "CREATE TABLE item (id int)");
  server successor = server::standby_of(old);
  copool::pool_config config = config_for(old, given);
  config.bases.front().conninfo += " host=127.0.0.1,127.0.0.1 port=" + std::to_string(old.port()) +
                                   ',' + std::to_string(successor.port());
  copool::pool pool{std::move(config)};
  bench::open_all(pool);

  auto promoting = std::async(std::launch::async, [&] {
    std::this_thread::sleep_for(300ms);
    trouble(old);
    std::this_thread::sleep_for(1s);
    const clock::time_point ordered = clock::now();
    successor.promote();
    return ordered;
  });
  const auto write = [&](bool is_shared) -> asio::awaitable<copool::result> {
    constexpr const char* sql = "INSERT INTO item VALUES (1) RETURNING inet_server_port()";
    if (is_shared) co_return co_await pool.shared(base_name).query(sql);
    auto conn = co_await pool.acquire(base_name);
    co_return co_await conn.query(sql);
  };
  std::vector<clock::time_point> served;
  const auto caller = [&](bool is_shared) -> asio::awaitable<void> {
    for (const auto end = clock::now() + 30s; clock::now() < end;) {
      try {
        const auto written = co_await write(is_shared);
        if (written.value<int>() != successor.port()) continue;
        served.push_back(clock::now());
        co_return;
      } catch (const copool::error&) {  // NOLINT(bugprone-empty-catch): expected in an outage.
      }
    }
    bench::check(false, "no write reached the new primary");
  };
  asio::io_context io;
  for (std::size_t i = 0; i < given.count("coroutines"); ++i)
    asio::co_spawn(io, caller(i % 2 == 0), bench::rethrow);
  io.run();
  old.thaw();

  const clock::time_point ordered = promoting.get();
  std::vector<clock::duration> delays(served.size());
  std::ranges::transform(served, delays.begin(), [&](auto time) { return time - ordered; });
  return spread_of(std::move(delays));
}

clock::duration cpu_time_of(clockid_t owner) {
  timespec time{};
  clock_gettime(owner, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

// A stall is one handler of the loop, during which no other request of the thread can run.
bench::figures handshakes(const bench::options& given) {
  const server own{{.tls = true}};
  copool::pool pool{config_for(own, given)};
  std::vector<copool::lease> held;
  held.reserve(given.count("connections"));
  const auto caller = [&]() -> asio::awaitable<void> {
    auto conn = co_await pool.acquire(base_name, {.timeout = 1min});
    const auto tls =
        co_await conn.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
    bench::check(tls.value<bool>(), "a connection has no TLS");
    held.push_back(std::move(conn));
  };
  asio::io_context io;
  for (std::size_t i = 0; i < given.count("connections"); ++i)
    asio::co_spawn(io, caller(), bench::rethrow);

  const clock::duration process_began = cpu_time_of(CLOCK_PROCESS_CPUTIME_ID);
  const clock::duration began = cpu_time_of(CLOCK_THREAD_CPUTIME_ID);
  clock::duration longest{};
  clock::duration spent = began;
  while (io.run_one() > 0) {
    const clock::duration before = std::exchange(spent, cpu_time_of(CLOCK_THREAD_CPUTIME_ID));
    longest = std::max(longest, spent - before);
  }
  return {
      {"longest CPU ms", in_milliseconds(longest)},
      {"thread's CPU ms", in_milliseconds(spent - began)},
      {"process's CPU ms", in_milliseconds(cpu_time_of(CLOCK_PROCESS_CPUTIME_ID) - process_began)}};
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(
      argc, argv,
      {{"frozen", [](const auto& given) { return overrun(given, &server::freeze); }},
       {"gone", [](const auto& given) { return overrun(given, &server::crash); }},
       {"comeback", comeback},
       {"failover crashed", [](const auto& given) { return failover(given, &server::crash); }},
       {"failover read-only", [](const auto& given) { return failover(given, make_read_only); }},
       {"failover silent", [](const auto& given) { return failover(given, &server::freeze); }},
       {"handshakes", handshakes}});
}
