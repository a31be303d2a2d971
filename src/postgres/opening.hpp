#pragma once

#include "postgres/canceller.hpp"
#include "postgres/conversation.hpp"
#include "postgres/dialing.hpp"

#include <copool/config.hpp>

#include <variant>

namespace copool::detail {

struct connect_success {
  opened_connection fresh;
  canceller cancel;
  server_facts server;
};

using connect_outcome = std::variant<connect_success, connect_failure>;

// Connects and warms up. It blocks its thread.
[[nodiscard]] connect_outcome open_connection(const base_config& base, const dial_order& order);

}  // namespace copool::detail
