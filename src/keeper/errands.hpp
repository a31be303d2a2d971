#pragma once

#include "core/time.hpp"

#include <functional>
#include <memory>

namespace copool::detail {

// Threads for work that blocks: connecting, pinging, cancelling, closing. Each job gets a thread
// at once, so that one server's silence delays no other's work. Not for request threads: it locks.
class errands {
 public:
  errands();
  errands(const errands&) = delete;
  errands& operator=(const errands&) = delete;
  ~errands();

  // The job must not throw, and must own what it uses: it may outlive this object.
  void run(std::function<void()> job) noexcept;

  // Ends the idle threads, and waits for the busy ones until the deadline. One that is stuck in
  // DNS or a cancel request can't be interrupted, and ends by itself.
  void stop(instant deadline) noexcept;

 private:
  struct crew;
  void add_thread();

  std::shared_ptr<crew> crew_;
};

}  // namespace copool::detail
