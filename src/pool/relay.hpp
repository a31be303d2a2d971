#pragma once

#include <utility>

namespace copool::detail {

// A holder that is resumed by a reply often returns its lease at once. Posting the next holder
// would cost a turn of the event loop, with a system call, while the server sits idle. So that one
// waiter is resumed here, as soon as the first coroutine has suspended.
class relay {
 public:
  class runner {
   public:
    virtual void run_now() = 0;
    virtual void run_later() noexcept = 0;

   protected:
    ~runner() = default;
  };

  // Inside a handler of `loop`. Null, as for a strand, turns it off.
  explicit relay(const void* loop) noexcept : loop_{loop}, outer_{std::exchange(current, this)} {}
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  ~relay() {
    current = outer_;
    if (next_ != nullptr) next_->run_later();
  }

  // False if the caller must post it.
  [[nodiscard]] static bool offer(runner& next, const void* loop) noexcept {
    if (current == nullptr || current->loop_ != loop || current->next_ != nullptr) return false;
    current->next_ = &next;
    return true;
  }

  void finish() {
    loop_ = nullptr;  // One only, so that the loop's other work isn't starved.
    if (runner* next = std::exchange(next_, nullptr)) next->run_now();
  }

 private:
  static constinit inline thread_local relay* current = nullptr;

  const void* loop_;
  relay* outer_;
  runner* next_ = nullptr;
};

}  // namespace copool::detail
