// Uses each of copool's libraries, and what a program and a shared library must agree on: leases,
// each thread's hint, Asio's state and the types of errors. Usage: every_part CONFIG_FILE

#include <copool/config_file.hpp>
#include <copool/copool.hpp>
#include <copool/monitor.hpp>
#include <copool/testing.hpp>

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/use_future.hpp>

#include <cstddef>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace {

namespace net = copool::net;

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{what};
}

net::awaitable<int> backend_of(copool::lease& conn) {
  const auto rows = co_await conn.query("SELECT pg_backend_pid()");
  co_return rows.value<int>();
}

// With all the other connections held, gives the same one back as an unused lease.
net::awaitable<int> identify(copool::pool& pool, copool::lease& conn) {
  const int backend = co_await backend_of(conn);
  conn.release();
  conn = co_await pool.acquire("main");
  co_return backend;
}

net::awaitable<void> check_hint(copool::pool& pool, bool keep_the_older) {
  auto mine = co_await pool.acquire("main");
  auto theirs = co_await pool.acquire("main");
  int my_backend = co_await identify(pool, mine);
  const int their_backend = co_await identify(pool, theirs);
  if (keep_the_older != (my_backend < their_backend)) {
    std::swap(mine, theirs);
    my_backend = their_backend;
  }

  mine.release();
  std::thread{&copool::lease::release, &theirs}.join();
  auto next = co_await pool.acquire("main");
  const int next_backend = co_await backend_of(next);
  expect(next_backend == my_backend, "a thread didn't get back the connection it returned last");
}

net::awaitable<void> check_error(copool::pool& pool) {
  auto conn = co_await pool.acquire("main");
  std::error_code code;
  try {
    co_await conn.query("SELECT 1 / 0");
  } catch (const copool::error& error) {
    code = error.code();
  }
  expect(code == copool::errc::sql_error, "the server's error wasn't recognised");
}

// These templates are compiled in the library, so two compilers must agree on their names.
net::awaitable<void> check_templates(copool::pool& pool) {
  const copool::acquire_options options{.label = "templates"};
  const auto conn = co_await pool.acquire<copool::nothrow>("main", options);
  expect(conn.has_value(), "no lease was given");
  const auto rows = co_await pool.shared("main").read("SELECT 'abc'::bytea");
  expect(rows.value<std::vector<std::byte>>().size() == 3, "the bytes weren't read");
}

net::awaitable<void> check_pool(copool::pool& pool) {
  co_await check_hint(pool, true);
  co_await check_hint(pool, false);
  co_await check_error(pool);
  co_await check_templates(pool);
}

}  // namespace

int main(int argc, char** argv) try {
  expect(argc == 2, "usage: every_part CONFIG_FILE");
  const copool::testing::server server;
  copool::pool_config config = copool::load_config(argv[1]);
  config.bases.at(0).conninfo = server.conninfo();
  copool::pool pool{std::move(config)};
  const copool::monitor monitor{pool};

  net::io_context io;
  auto done = net::co_spawn(io, check_pool(pool), net::use_future);
  io.run();
  done.get();
  std::cout << monitor.respond("GET", "/metrics").body;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
