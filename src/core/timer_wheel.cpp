#include "core/timer_wheel.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace copool::detail {
namespace {

constexpr unsigned tick_bits = 20;
constexpr unsigned level_bits = 6;
constexpr std::uint64_t no_tick = std::numeric_limits<std::uint64_t>::max();

std::uint64_t nanoseconds(instant time) noexcept {
  return static_cast<std::uint64_t>(std::max(time, instant{}).time_since_epoch().count());
}

std::uint64_t tick_at_or_after(instant time) noexcept {
  return (nanoseconds(time) + (1U << tick_bits) - 1) >> tick_bits;
}

instant start_of(std::uint64_t tick) noexcept {
  if (tick > nanoseconds(never) >> tick_bits) return never;
  return instant{duration{static_cast<duration::rep>(tick << tick_bits)}};
}

}  // namespace

// The level is that of the highest digit, in base 64, in which the tick differs from the present.
std::size_t timer_wheel::bucket_of(std::uint64_t tick) const noexcept {
  tick = std::max(tick, tick_);
  const auto level =
      static_cast<std::size_t>(63 - std::countl_zero((tick ^ tick_) | 1U)) / level_bits;
  return (level * buckets_per_level) + ((tick >> (level * level_bits)) % buckets_per_level);
}

timer_wheel::bucket timer_wheel::earliest_bucket() const noexcept {
  for (std::size_t level = 0; level < levels; ++level) {
    if (occupied_[level] == 0) continue;
    const auto digit = static_cast<std::size_t>(std::countr_zero(occupied_[level]));
    const std::size_t shift = level * level_bits;
    const std::uint64_t higher_digits = tick_ >> shift >> level_bits << level_bits;
    return {.index = (level * buckets_per_level) + digit,
            .first_tick = (higher_digits | digit) << shift};
  }
  return {.index = 0, .first_tick = no_tick};
}

void timer_wheel::schedule(timer& entry, instant due) noexcept {
  cancel(entry);
  const std::size_t index = bucket_of(tick_at_or_after(due));
  entry.due_ = due;
  entry.link_ = &heads_[index];
  entry.next_ = heads_[index];
  if (entry.next_ != nullptr) entry.next_->link_ = &entry.next_;
  heads_[index] = &entry;
  occupied_[index / buckets_per_level] |= std::uint64_t{1} << (index % buckets_per_level);
}

void timer_wheel::cancel(timer& entry) noexcept {
  if (!entry.scheduled()) return;
  *entry.link_ = entry.next_;
  if (entry.next_ != nullptr) entry.next_->link_ = entry.link_;
  // As integers, because most links point into another timer rather than into heads_.
  const std::size_t index = (reinterpret_cast<std::uintptr_t>(entry.link_) -
                             reinterpret_cast<std::uintptr_t>(heads_.data())) /
                            sizeof(void*);
  if (index < heads_.size() && entry.next_ == nullptr) {
    occupied_[index / buckets_per_level] &= ~(std::uint64_t{1} << (index % buckets_per_level));
  }
  entry.link_ = nullptr;
}

timer* timer_wheel::pop_due(instant now) noexcept {
  const std::uint64_t present = std::max(nanoseconds(now) >> tick_bits, tick_);
  for (bucket first = earliest_bucket(); first.first_tick <= present; first = earliest_bucket()) {
    tick_ = first.first_tick;
    if (first.index < buckets_per_level) {
      timer* entry = heads_[first.index];
      cancel(*entry);
      return entry;
    }
    // The present has entered this bucket, so its timers move to finer levels.
    while (timer* entry = heads_[first.index]) schedule(*entry, entry->due_);
  }
  tick_ = present;
  return nullptr;
}

instant timer_wheel::next_due() const noexcept {
  const bucket first = earliest_bucket();
  if (first.first_tick == no_tick) return never;
  // Looking into a small bucket saves waking up only to move its timers down a level.
  int allowance = 32;
  std::uint64_t earliest = no_tick;
  for (const timer* entry = heads_[first.index]; entry != nullptr; entry = entry->next_) {
    if (--allowance < 0) return start_of(first.first_tick);
    earliest = std::min(earliest, tick_at_or_after(entry->due_));
  }
  return start_of(earliest);
}

}  // namespace copool::detail
