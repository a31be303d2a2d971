#include <copool/histogram.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace copool {

std::uint64_t histogram::count() const noexcept {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

std::chrono::nanoseconds histogram::quantile(double share) const noexcept {
  if (count() == 0) return {};
  double rank = std::clamp(share, 0.0, 1.0) * static_cast<double>(count());
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const auto here = static_cast<double>(counts[i]);
    if (here > 0 && rank <= here) {
      const auto lower = static_cast<double>(i == 0 ? 0 : bounds[i - 1]);
      const std::chrono::duration<double, std::micro> time{
          std::lerp(lower, static_cast<double>(bounds[i]), rank / here)};
      return std::chrono::round<std::chrono::nanoseconds>(time);
    }
    rank -= here;
  }
  return std::chrono::microseconds{bounds.back()};
}

histogram& histogram::operator+=(const histogram& other) noexcept {
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other.counts[i];
  sum += other.sum;
  return *this;
}

histogram& histogram::operator-=(const histogram& earlier) noexcept {
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] -= earlier.counts[i];
  sum -= earlier.sum;
  return *this;
}

}  // namespace copool
