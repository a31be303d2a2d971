#pragma once

#include "core/slot.hpp"
#include "keeper/clock.hpp"
#include "pool/figures/label_table.hpp"
#include "pool/figures/ledger.hpp"

#include <atomic>
#include <cstddef>
#include <utility>

namespace copool::detail {

// What a pool's meters share.
struct measuring {
  [[nodiscard]] bool is_on() const noexcept {
    return inspectors.load(std::memory_order_relaxed) > 0;
  }

  std::atomic<std::size_t> inspectors{0};
  label_table labels;
};

// Times the leases of one connection. It belongs to the holder, or to whoever ends the lease.
//
// The precise clock costs as much as an acquire, so a hold is timed by the coarse one until its
// first operation.
class lease_meter {
 public:
  explicit lease_meter(measuring& shared) noexcept : shared_{shared} {}

  void begin(std::source_location caller, std::string_view label, duration waited) noexcept {
    if (!shared_.is_on()) return;
    running_ = &of(caller, label);
    running_->wait.add(waited);
  }
  [[nodiscard]] bool is_running() const noexcept { return running_ != nullptr; }

  // The next three are for while it is running.
  void note_use(const slot& held, instant precise) noexcept {
    if (lent_at_ == instant{}) lent_at_ = precise - coarse_age(held);
  }
  void note_statements(duration time, std::size_t count) noexcept {
    running_->statement.add(time, count);
  }
  void end(const slot& held) noexcept {
    const instant lent_at = std::exchange(lent_at_, {});
    std::exchange(running_, nullptr)
        ->hold.add(lent_at == instant{} ? coarse_age(held) : precise_now() - lent_at);
  }

  [[nodiscard]] tally& of(std::source_location caller, std::string_view label) noexcept {
    return figures_.of(shared_.labels, caller, label);
  }
  // For any thread.
  [[nodiscard]] const ledger& figures() const noexcept { return figures_; }

 private:
  [[nodiscard]] static duration coarse_age(const slot& held) noexcept {
    const instant now = slot_state{}.stamped(coarse_now()).stamp();  // Rounded alike.
    return std::max(now - held.state().stamp(), duration::zero());
  }

  measuring& shared_;
  tally* running_ = nullptr;
  instant lent_at_;
  ledger figures_;
};

}  // namespace copool::detail
