#pragma once

#include <copool/copool.hpp>

#ifdef COPOOL_BOOST_ASIO
#include <boost/asio.hpp>
#else
#include <asio.hpp>
#endif

namespace demo {

/// Runs one coroutine to its end, for the steps outside a server's working hours.
template <class T>
T run(copool::net::awaitable<T> work) {
  copool::net::io_context io;
  auto done = copool::net::co_spawn(io, std::move(work), copool::net::use_future);
  io.run();
  return done.get();
}

/// For `co_spawn`: a coroutine's exception comes out of `io_context::run`.
inline void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace demo
