#include <asio.hpp>
#include <copool/copool.hpp>
#include <iostream>

asio::awaitable<void> squares(copool::pool& pool, int last) {
  auto conn = co_await pool.acquire("main");  // Goes back to the pool when it leaves scope.
  auto rows = co_await conn.query("SELECT n, n * n FROM generate_series(1, $1::int) n", last);
  for (auto [n, square] : rows.as<int, int>()) std::cout << n << " squared is " << square << '\n';
}

int main(int argc, char** argv) try {
  const char* conninfo = argc > 1 ? argv[1] : "postgresql://";
  copool::pool pool{copool::pool_config{.bases = {{.name = "main", .conninfo = conninfo}}}};
  asio::io_context io;
  auto done = asio::co_spawn(io, squares(pool, 3), asio::use_future);
  io.run();
  done.get();
} catch (const copool::error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
