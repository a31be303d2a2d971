#pragma once

#include <copool/copool.hpp>
#include <copool/testing.hpp>

#include <chrono>
#include <cstddef>
#include <random>
#include <string>

namespace soak {

inline constexpr std::size_t base_size = 3;
inline constexpr std::size_t base_overflow = 1;
// The bases' budget, which is less than they would use.
inline constexpr std::size_t connection_cap = 9;

// What the pool starts with. Troubles change it.
copool::pool_config configuration(const std::string& conninfo);

// What there is to make trouble with.
struct stage {
  copool::testing::server& server;
  copool::pool& pool;
  std::mt19937 random;
};

// One trouble after another. The server is up when it returns. Gives how many there were.
std::size_t make_trouble(stage& on, std::chrono::steady_clock::time_point until);

}  // namespace soak
