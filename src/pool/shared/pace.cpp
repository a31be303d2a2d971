#include "pool/shared/pace.hpp"

namespace copool::detail {
namespace {

constexpr duration batch_budget = std::chrono::milliseconds{10};
constexpr duration slow_run = std::chrono::milliseconds{25};

}  // namespace

void pace::depth::set(std::size_t statements) noexcept {
  statements = std::clamp<std::size_t>(statements, 1, most_depth);
  if (statements != get()) value_.store(statements, std::memory_order_relaxed);
}

template <std::invocable<std::size_t> Change>
void pace::adjust(load batch, Change change) noexcept {
  if (batch.reads > 0) read_depth_.set(change(read_depth_.get()));
  if (batch.writes > 0) write_depth_.set(change(write_depth_.get()));
}

void pace::note_batch(load batch, duration time) noexcept {
  const std::size_t statements = batch.reads + batch.writes;
  if (time > batch_budget && statements > 1) {
    // One slow batch may be a hiccup, so it doesn't take the depth all the way down.
    const auto fitting = static_cast<std::size_t>(batch_budget * statements / time);
    adjust(batch, [&](std::size_t now) { return std::min(now, std::max(fitting, now / 4)); });
  } else if (2 * time <= batch_budget && is_full(batch)) {
    adjust(batch, [](std::size_t now) { return 2 * now; });
  }
}

void pace::note_failure(load batch, std::size_t completed) noexcept {
  adjust(batch, [&](std::size_t now) { return std::min(now, std::max(now / 2, completed + 1)); });
}

void pace::note_run(std::size_t text, duration time) noexcept {
  if (time >= slow_run) {
    set_probation(text, quick_runs_to_clear);
  } else if (const std::uint64_t runs = probation(text); runs > 0) {
    set_probation(text, runs - 1);
  }
}

}  // namespace copool::detail
