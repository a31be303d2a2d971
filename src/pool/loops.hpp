#pragma once

#include <copool/detail/asio.hpp>

#include <asio/execution_context.hpp>

#include <memory>

// Pools and event loops may be destroyed in any order. So a loop that a pool has used carries a
// service, which takes the loop's waiters and sockets out of every pool before the loop goes.

namespace copool::detail {

class pool_state;

void register_pool(std::weak_ptr<pool_state> added);

// Call it before a pool keeps anything of the loop. Cheap after a thread's first time.
void register_loop(net::execution_context& loop);

}  // namespace copool::detail
