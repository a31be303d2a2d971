#pragma once

#include "pool/connection_set.hpp"
#include "pool/shared/pace.hpp"
#include "postgres/conninfo.hpp"

#include <copool/config.hpp>

namespace copool::detail {

class pool_state;

// One named database. It has no slots, lanes or timers until it is used.
class base {
 public:
  // Throws errc::bad_config.
  base(pool_state& owner, base_config settings, duration sweep_interval);

  pool_state& pool;
  const base_config config;
  const connect_parameters parameters;
  connection_set pooled;
  connection_set dedicated;
  pace shared_pace;
};

}  // namespace copool::detail
