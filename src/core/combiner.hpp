#pragma once

#include "core/atomic.hpp"

#include <concepts>
#include <memory>
#include <utility>

namespace copool::detail {

// Runs jobs one at a time, in order, without ever making a thread wait: a thread that finds
// another one inside leaves its job behind, and that other thread runs it before it leaves.
// Jobs may start further jobs, and must not throw.
class combiner {
 public:
  template <std::invocable Job>
  void run(Job job) noexcept {
    if (try_run(job)) return;
    // Out of memory here would lose a connection or a waiter, so it ends the program instead.
    leave_behind(*std::make_unique<note_of<Job>>(std::move(job)).release());
  }

  // Runs the job on this thread now, or not at all.
  template <std::invocable Job>
  [[nodiscard]] bool try_run(Job&& job) noexcept {
    note* expected = nullptr;
    // Acquire: pairs with the release in leave(); receives what earlier jobs wrote.
    if (!top_.compare_exchange_strong(expected, &bottom_, std::memory_order_acquire,
                                      std::memory_order_relaxed)) {
      return false;
    }
    std::forward<Job>(job)();
    leave();
    return true;
  }

 private:
  struct note {
    note() = default;
    note(const note&) = delete;
    note& operator=(const note&) = delete;
    virtual ~note() = default;
    virtual void run() noexcept {}
    note* next = nullptr;
  };

  template <class Job>
  struct note_of final : note {
    explicit note_of(Job&& to_run) : job{std::move(to_run)} {}
    void run() noexcept override { job(); }
    Job job;
  };

  void leave() noexcept {
    note* expected = &bottom_;
    // Release: pairs with the acquire of the next thread to enter; publishes what jobs wrote.
    while (!top_.compare_exchange_strong(expected, nullptr, std::memory_order_release,
                                         std::memory_order_relaxed)) {
      run_notes();
      expected = &bottom_;
    }
  }

  void leave_behind(note& added) noexcept;
  void run_notes() noexcept;

  // Null: nobody is inside. Otherwise a stack of notes that ends in bottom_.
  atomic<note*> top_{nullptr};
  note bottom_;
};

}  // namespace copool::detail
