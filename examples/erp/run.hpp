#pragma once

#include <asio.hpp>

namespace erp {

/// Runs one coroutine to its end, for the steps between the server's working hours.
template <class T>
T run(asio::awaitable<T> work) {
  asio::io_context io;
  auto done = asio::co_spawn(io, std::move(work), asio::use_future);
  io.run();
  return done.get();
}

}  // namespace erp
