#pragma once

#include "core/atomic.hpp"
#include "core/time.hpp"

#include <functional>
#include <utility>

namespace copool::detail {

// When a base's caretaker must next look at it. Any thread can bring that forward, and pays for a
// wake-up only if it does.
//
// All accesses are sequentially consistent. A thread changes the base and then calls visit_by();
// the caretaker calls clear() and then reads the base. So either the caretaker sees the change, or
// the thread sees the cleared plan and wakes it.
class agenda {
 public:
  explicit agenda(std::function<void()> wake) : wake_{std::move(wake)} {}

  void visit_by(instant time) noexcept {
    if (plan(time)) wake_();
  }
  void visit_now() noexcept { visit_by(instant{}); }

  // The caretaker's side.
  void clear() noexcept { planned_.store(never); }
  [[nodiscard]] instant planned() const noexcept { return planned_.load(); }
  bool plan(instant time) noexcept {
    for (instant seen = planned(); time < seen;) {
      if (planned_.compare_exchange_weak(seen, time)) return true;
    }
    return false;
  }

 private:
  atomic<instant> planned_{never};
  std::function<void()> wake_;
};

}  // namespace copool::detail
