#pragma once

#include "core/live.hpp"
#include "keeper/keeper.hpp"

#include <atomic>

namespace copool::detail {

class base;
class session;

// A primary that goes silent breaks no connection, so nothing would make a base with several hosts
// look for its successor. This does, for as long as a statement waits long for its reply.
class scout final : private appointment {
 public:
  explicit scout(base& owner) noexcept : base_{owner} {}

  // From inside the session's gate.
  void note_waiting(session& waiting) noexcept {
    if (has_other_hosts.get()) wake_for(waiting);
  }

  live<bool> has_other_hosts;

 private:
  void wake_for(session& waiting) noexcept;
  void attend(instant now) override;
  [[nodiscard]] instant oldest_wait() const noexcept;
  void look_around();

  base& base_;
  // Sequentially consistent, as is session::waiting_since when set. A session sets that and reads
  // this, and the keeper clears this and reads that, so no wait goes unseen.
  std::atomic<bool> is_awake_{false};
  instant next_look_;  // The keeper's. Never, during a look.
};

}  // namespace copool::detail
