#pragma once

#include "core/waiter.hpp"

#include <cstddef>
#include <cstring>

namespace copool::detail {

// Where a suspended coroutine's frames are, roughly. With thousands in flight they have left the
// CPU's cache by their turn, and loading them ahead halves the cost of resuming one. A wrong guess
// costs only that.
struct suspended_frames {
  const void* operation = nullptr;  // Near the middle of the operation's own.
  const void* caller = nullptr;     // Likewise in the coroutine's that awaits it.

  const void* outermost = nullptr;  // It has the executor.

  template <class Handler>
  void locate_outermost(const Handler& handler) noexcept {
    // Asio's handler starts with a pointer to it.

    std::memcpy(static_cast<void*>(&outermost), static_cast<const void*>(&handler),
                sizeof outermost);
  }

  void prefetch() const noexcept {
    prefetch_range(outermost, 0, 144);
    prefetch_range(operation, -128, 96);
    prefetch_range(caller, -256, 128);
  }
};

}  // namespace copool::detail
