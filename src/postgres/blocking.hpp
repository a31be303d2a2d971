#pragma once

#include "postgres/connection.hpp"
#include "postgres/conninfo.hpp"
#include "postgres/conversation.hpp"

#include <copool/config.hpp>
#include <copool/error.hpp>

#include <chrono>
#include <memory>
#include <variant>

// Work that blocks its thread, and so never runs on a request's or the keeper's.

namespace copool::detail {

// When to stop waiting: at a time, or as soon as a descriptor turns readable.
struct patience {
  std::chrono::steady_clock::time_point deadline;
  int stop = -1;
};

struct connect_failure {
  error cause;
  bool permanent;  // Trying again can't help.
};

using connect_outcome = std::variant<opened_connection, connect_failure>;

// Connects and warms up. `stop` is as in `patience`; it doesn't interrupt a DNS look-up.
[[nodiscard]] connect_outcome open_connection(const base_config& base,
                                              const connect_parameters& parameters, int stop);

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
