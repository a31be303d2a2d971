#pragma once

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <copool/copool.hpp>
#include <vector>

#include "harness/measure.hpp"

namespace bench {

inline constexpr const char* base_name = "bench";

/// One base with `connections` as a hard limit, on the server that the environment names.
inline copool::pool_config pool_config(const options& given) {
  copool::base_config base{.name = base_name,
                           .conninfo = "postgresql://",
                           .size = given.count("connections"),
                           .max_overflow = 0};
  if (given.has("reset_session")) base.reset_session = given.count("reset_session") != 0;
  return {.bases = {base}};
}

/// Takes every connection of the pool, on an `io_context` that must have no other work.
inline std::vector<copool::lease> take_all(copool::pool& pool, asio::io_context& io) {
  std::vector<copool::lease> leases;
  const auto take = [&]() -> asio::awaitable<void> {
    while (leases.size() < pool.stats(base_name).limit) {
      auto lease = co_await pool.acquire(base_name);
      leases.push_back(std::move(lease));
    }
  };
  asio::co_spawn(io, take(), rethrow);
  io.run();
  io.restart();
  return leases;
}

/// Leaves every connection open and free, since `try_acquire` opens none.
inline void open_all(copool::pool& pool) {
  asio::io_context io;
  take_all(pool, io);
}

}  // namespace bench
