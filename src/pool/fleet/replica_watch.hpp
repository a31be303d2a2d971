#pragma once

#include "core/time.hpp"

namespace copool::detail {

class base;

// Has the replica's health and lag checked, for as long as it is wanted. From any
// thread.
void keep_watching(base& replica, instant now) noexcept;

}  // namespace copool::detail
