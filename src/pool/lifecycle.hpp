#pragma once

#include "core/time.hpp"

#include <copool/form.hpp>

#include <memory>

// pool::ready() and pool::close(). Both ask again every few milliseconds, which leaves the keeper
// nothing to call on a loop that may be gone.

namespace copool::detail {

class pool_state;

task<void> await_ready(std::shared_ptr<pool_state> pool, duration timeout);
task<void> await_close(std::shared_ptr<pool_state> pool, duration grace);

}  // namespace copool::detail
