#pragma once

#include <cstddef>

// Each function makes one run, after explorer::reset().
namespace explorer {

// How often each thing happens, in percent.
struct mix {
  std::size_t withdrawals = 0;
  std::size_t time_outs = 0;
  std::size_t clean_ups = 0;
  std::size_t breakages = 0;
  std::size_t failed_connects = 0;
  std::size_t ageing = 0;  // Of runs with pings, lifetimes, sweeps and long holds.
  std::size_t closing = 0;
  std::size_t changes = 0;  // Of the keeper's steps that resize the base or retire its connections.
};

void explore_base(const mix& odds);
void explore_budget(bool resizes);
void explore_combiner();
void explore_gate();

}  // namespace explorer
