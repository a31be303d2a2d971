#pragma once

#include "core/time.hpp"

#include <copool/detail/asio.hpp>

#include <asio/posix/stream_descriptor.hpp>

namespace copool::detail {

// Cancellation throws, as it does from Asio's own operations.
net::awaitable<void> sleep_for(duration time);

// Returns when the socket is readable, or writable if that is asked for, or at the deadline. False
// if the wait was aborted instead.
net::awaitable<bool> wait_for_socket(net::posix::stream_descriptor& socket, bool writable_too,
                                     instant deadline);

}  // namespace copool::detail
