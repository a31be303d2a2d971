#pragma once

#include "core/lender.hpp"
#include "core/slot.hpp"
#include "keeper/keeper.hpp"
#include "pool/figures/lease_meter.hpp"
#include "pool/gate.hpp"
#include "pool/holder_card.hpp"
#include "pool/socket_binding.hpp"
#include "postgres/blocking.hpp"
#include "postgres/canceller.hpp"
#include "postgres/conversation.hpp"

#include <copool/detail/ticket.hpp>
#include <copool/event.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

namespace copool::detail {

class connection_set;

// A slot with its connection, and what happens to that between and after its holder's operations.
class session final : public slot, public hang_up_listener {
 public:
  session(connection_set& owner, std::uint32_t position);

  lender& lends;
  duration waited{};  // The holder's: how long its acquire took.
  lease_meter meter;
  holder_card holder;
  connection_set& set;
  gate door;

  // Only for whoever is inside the gate.
  conversation talk;
  socket_binding socket;
  std::optional<error> reconnect_failure;
  instant attached_at;           // When the present stream or COPY began.
  std::size_t copy_backlog = 0;  // Bytes written since the COPY's output was last empty.

  // The keeper's, so that it can cut the connection off without entering.
  int watched_socket = -1;
  canceller cancel;

  // These publish nothing else.
  std::atomic<bool> is_cut_off{false};
  std::atomic<bool> only_listens{false};
  std::atomic<instant> waiting_since{never};  // For a reply. See scout.
  live<instant> idle_in_transaction_since;    // Zero: it isn't.

  // Keeps the pool's memory alive. For the slot's owner, or the keeper before it orphans the slot.
  // The count is this session's own, so threads don't contend for it.
  [[nodiscard]] std::shared_ptr<session> anchor() const noexcept { return anchor_; }
  void drop_anchor() noexcept { anchor_.reset(); }

  // Ends a lease that the fast path can't.
  void take_back(bool used) noexcept;
  // Leaves the gate, having done all that is due: rollbacks, cancellation, the end of the lease.
  void leave() noexcept;
  // Has that done now, or by whoever is inside.
  void knock() noexcept {
    if (door.knock()) leave();
  }

  // Whether a clean-up is unsent or unconfirmed. An operation takes that over when it enters.
  [[nodiscard]] bool is_unsettled() const noexcept { return unsettled_since_.load() != never; }
  void mark_settled() noexcept { unsettled_since_.store(never, std::memory_order_relaxed); }
  // For the keeper: see chores::follow_up().
  [[nodiscard]] instant follow_up(instant now) noexcept;

  // From outside the gate: an operation was given up, which fails its transaction or savepoint.
  void note_give_up(const ticket& access) noexcept {
    if (access.within && access.within->is_transaction()) {
      access.within->note_give_up();
    } else if (door.lease() == access.lease) {
      gave_up_.store(access.lease + 1, std::memory_order_relaxed);
    }
  }
  // Inside it, for an operation that named no level.
  void heed_give_up() noexcept {
    const std::uint64_t noted = gave_up_.load(std::memory_order_relaxed);
    if (noted != 0 && gave_up_.exchange(0) == door.lease() + 1) talk.fail_transaction();
  }

  void note_answer() noexcept { waiting_since.store(never, std::memory_order_relaxed); }
  // Inside the gate. Tells the base if the server has turned read-only.
  void report_demotion() noexcept;
  void raise(event_kind kind, severity level, std::string message) const noexcept;
  void hung_up() noexcept override { lends.report_broken(*this); }

 private:
  void detach() noexcept;
  void end_lease() noexcept;
  void tidy(bool lease_ended) noexcept;
  [[nodiscard]] bool start_recovery(bool lease_ended) noexcept;
  void recover() noexcept;

  std::shared_ptr<session> anchor_;
  std::atomic<std::uint64_t> gave_up_{0};  // One more than the lease's number, or 0.
  // Sequentially consistent when set: a change to the base, in the sense of agenda.hpp.
  std::atomic<instant> unsettled_since_{never};
};

}  // namespace copool::detail
