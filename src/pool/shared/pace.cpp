#include "pool/shared/pace.hpp"

namespace copool::detail {
namespace {

constexpr duration batch_budget = std::chrono::milliseconds{10};
constexpr duration slow_run = std::chrono::milliseconds{25};

}  // namespace

void pace::set_depth(std::size_t statements) noexcept {
  statements = std::clamp<std::size_t>(statements, 1, most_depth);
  if (statements != depth()) depth_.store(statements, std::memory_order_relaxed);
}

void pace::note_batch(std::size_t statements, duration time) noexcept {
  if (time > batch_budget) {
    // One slow batch may be a hiccup, so the depth is halved at most.
    const auto fitting = static_cast<std::size_t>(batch_budget * statements / time);
    if (statements > 1) set_depth(std::max(fitting, depth() / 2));
  } else if (statements >= depth() && 2 * time <= batch_budget) {
    set_depth(2 * depth());
  }
}

void pace::note_run(std::size_t text, duration time) noexcept {
  if (time >= slow_run) {
    note_slow(text);
  } else if (const std::uint64_t runs = probation(text); runs > 0) {
    set_probation(text, runs - 1);
  }
}

}  // namespace copool::detail
