#pragma once

#include <copool/copool.hpp>
#include <copool/testing.hpp>

#include <chrono>
#include <cstddef>
#include <random>

namespace soak {

// What there is to make trouble with.
struct stage {
  copool::testing::server& server;
  copool::pool& pool;
  std::mt19937 random;
};

// One trouble after another. The server is up when it returns. Gives how many there were.
std::size_t make_trouble(stage& on, std::chrono::steady_clock::time_point until);

}  // namespace soak
