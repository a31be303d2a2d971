#pragma once

#include <copool/detail/asio.hpp>

#include <asio/execution_context.hpp>
#include <asio/io_context.hpp>

#include <memory>
#include <typeinfo>

// Pools and event loops may be destroyed in any order. So a loop that a pool has used carries a
// service, which takes the loop's waiters and sockets out of every pool before the loop goes.

namespace copool::detail {

class pool_state;

void register_pool(std::weak_ptr<pool_state> added);

enum class loop_use : unsigned char { waiters, sockets };

// Call it before a pool keeps anything of the loop. Cheap after a thread's first time.
//
// Services shut down in reverse order, and sockets must be taken out before the reactor's turn. So
// they have a service of their own, to be registered once a socket has made the reactor exist.
template <loop_use Use>
void register_loop(net::execution_context& loop);

// Asio 1.22's own target() doesn't check the type.
template <class Executor>
[[nodiscard]] const Executor* target_of(const net::any_io_executor& executor) noexcept {
  return executor.target_type() == typeid(Executor) ? executor.target<Executor>() : nullptr;
}

// Going through a type-erased executor costs more than the rest of a hand-off, so the pool goes
// straight to an io_context where it can.
struct loop_of_executor {
  explicit loop_of_executor(const net::any_io_executor& executor) noexcept {
    if (const auto* direct = target_of<net::io_context::executor_type>(executor))
      plain = &direct->context();
    context = plain != nullptr ? plain : &net::query(executor, net::execution::context);
  }

  net::execution_context* context;
  net::io_context* plain = nullptr;  // Null if the executor is a strand, or anything else.
};

}  // namespace copool::detail
