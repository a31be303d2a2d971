#pragma once

#include "postgres/canceller.hpp"
#include "postgres/conversation.hpp"
#include "postgres/dialing.hpp"

#include <copool/config.hpp>

#include <cstddef>
#include <string>
#include <variant>

namespace copool::detail {

// What a new connection has learnt of its server.
struct server_facts {
  host_entry place;
  std::string started_at;  // With the place, it tells two servers apart.
  std::size_t max_connections = 0;
  bool is_writable = false;
  bool has_pooler = false;
};

struct connect_success {
  opened_connection fresh;
  canceller cancel;
  server_facts server;
};

using connect_outcome = std::variant<connect_success, connect_failure>;

// Connects and warms up. It blocks its thread.
[[nodiscard]] connect_outcome open_connection(const base_config& base, const dial_order& order);

}  // namespace copool::detail
