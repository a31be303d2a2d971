#pragma once

#include <atomic>
#include <cstddef>

namespace copool::detail {

template <class T>
using atomic = std::atomic<T>;

inline constexpr std::size_t cache_line = 64;

}  // namespace copool::detail
