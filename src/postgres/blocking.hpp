#pragma once

#include "postgres/connection.hpp"
#include "postgres/conversation.hpp"
#include "postgres/patience.hpp"

#include <memory>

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

// Asks the server to cancel whatever a connection is running. Usable on any thread, and after the
// connection is gone.
class canceller {
 public:
  canceller() = default;
  explicit canceller(const connection& link) : handle_{PQgetCancel(link.handle()), PQfreeCancel} {}

  // Returns when the server has taken the request or refused it, which may be never.
  void send() const noexcept;

 private:
  std::shared_ptr<PGcancel> handle_;
};

}  // namespace copool::detail
