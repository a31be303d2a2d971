#pragma once

#include "postgres/connection.hpp"

#include <memory>

namespace copool::detail {

// Asks the server to cancel whatever a connection is running. Usable on any thread, and after the
// connection is gone. Making one and sending both block.
class canceller {
 public:
  canceller() = default;
  explicit canceller(const connection& link);

  // Returns when the server has taken the request or refused it. Before libpq 17 that may be never.
  // From then on it uses the connection's TLS, and gives up after longer than anyone waits for it.
  void send() const noexcept;

 private:
  struct request;
  std::shared_ptr<request> request_;
};

}  // namespace copool::detail
