#pragma once

#include "postgres/connection.hpp"
#include "postgres/conversation.hpp"
#include "postgres/patience.hpp"

// Work that blocks its thread, and so never runs on a request's or the keeper's.

namespace copool::detail {

// Drives a sealed batch to its end. False if patience ran out.
[[nodiscard]] bool await_reply(connection& link, patience limit);

// Drives the sealed batches of a conversation to their end. False if patience ran out.
[[nodiscard]] bool drain(conversation& talk, patience limit);

// Gives the connection up unless the server answers in time.
void ping(conversation& talk, patience limit);

// Returns when the server has closed its end, which is when its backend is gone.
void await_hang_up(const descriptor& socket, patience limit);

}  // namespace copool::detail
