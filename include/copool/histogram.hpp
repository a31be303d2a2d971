#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace copool {

/// How many times fell into each of a fixed set of ranges.
struct histogram {
  /// The inclusive upper bounds, in microseconds. One more bucket has all that is longer.
  static constexpr std::array<std::int64_t, 18> bounds{
      50,     100,     250,     500,     1'000,     2'500,     5'000,     10'000,     25'000,
      50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 60'000'000};

  /// Not cumulative.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  std::chrono::nanoseconds sum{};

  [[nodiscard]] static constexpr std::size_t bucket_of(std::chrono::nanoseconds time) noexcept {
    std::size_t index = 0;
    while (index < bounds.size() && time > std::chrono::microseconds{bounds[index]}) ++index;
    return index;
  }

  [[nodiscard]] std::uint64_t count() const noexcept;
  /// Interpolated as Prometheus does it, for a `share` from 0 to 1. Zero if it is empty.
  [[nodiscard]] std::chrono::nanoseconds quantile(double share) const noexcept;

  histogram& operator+=(const histogram& other) noexcept;
  /// Leaves what has happened since `earlier` was taken.
  histogram& operator-=(const histogram& earlier) noexcept;
  bool operator==(const histogram&) const = default;
};

}  // namespace copool
