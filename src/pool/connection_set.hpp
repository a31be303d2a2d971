#pragma once

#include "core/caretaker.hpp"
#include "core/lender.hpp"
#include "keeper/keeper.hpp"
#include "postgres/opening.hpp"

#include <copool/config.hpp>
#include <copool/event.hpp>

#include <functional>
#include <optional>

namespace copool::detail {

class base;
class pool_state;
class session;

// Connections of one base under one limit. It joins the core to the real world: the caretaker
// decides on the keeper's thread, and this does what it asks on errand threads.
class connection_set final : private chores, private appointment {
 public:
  enum class purpose : unsigned char { pooled, dedicated };

  enum class readiness : unsigned char { ready, pending, hopeless };

  connection_set(base& owner, purpose use, duration sweep_interval);

  [[nodiscard]] lender& lends() noexcept { return lender_; }
  [[nodiscard]] base& owner() const noexcept { return base_; }
  [[nodiscard]] pool_state& pool() const noexcept;
  [[nodiscard]] bool is_dedicated() const noexcept { return purpose_ == purpose::dedicated; }
  [[nodiscard]] base_stats stats() const noexcept { return caretaker_.stats(); }

  // Takes the caller's place inside the gate, and leaves once the session has a new connection or
  // a reconnect_failure. False if the pool has stopped.
  [[nodiscard]] bool reconnect(session& broken) noexcept;
  void forget_loop(const void* loop) noexcept;

  // On the keeper's thread. Starts a connect if none has succeeded since `since`.
  [[nodiscard]] readiness check_ready(instant since);
  [[nodiscard]] const std::optional<error>& last_failure() const noexcept { return last_failure_; }
  [[nodiscard]] caretaker& keeps() noexcept { return caretaker_; }
  void retire_all(const slot* kept);
  // Under their holders too.
  void break_all(const slot* kept);

  void disown() noexcept;
  // After the keeper has stopped.
  void drop_anchors() noexcept;

 private:
  void attend(instant now) override;

  [[nodiscard]] std::unique_ptr<slot> make_slot(std::uint32_t index) override;
  void open(slot& opening) override;
  void ping(slot& tending) override;
  void close(slot& closing) override;
  [[nodiscard]] bool is_expendable(const slot& owned) const override;
  void dismiss(slot& owned) override;
  void cut_off(slot& owned) override;
  [[nodiscard]] instant follow_up(slot& open, instant now) override;
  void warn_long_hold(slot& held, duration time) override;
  void warn_overflow(std::uint64_t opened) override;
  [[nodiscard]] refusal refuse_late() override;

  [[nodiscard]] std::optional<connect_failure> install(session& target, connect_outcome& outcome);
  [[nodiscard]] error note_failure(const connect_failure& failed);
  [[nodiscard]] std::function<void()> prepare_disconnect(session& target);
  void stop_watching(session& target) const noexcept;

  lender lender_;
  base& base_;
  const purpose purpose_;

  // The keeper's.
  caretaker caretaker_;
  std::optional<error> last_failure_;  // Of a connect, unless one has succeeded since.
  instant connected_at_;
  instant hopeless_at_;
  bool finished_ = false;
};

}  // namespace copool::detail
