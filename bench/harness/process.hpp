#pragma once

#include <malloc.h>

namespace bench {

/// Includes malloc's own overhead.
inline double heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

}  // namespace bench
