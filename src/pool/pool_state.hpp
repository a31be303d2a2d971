#pragma once

#include "core/waiter.hpp"
#include "keeper/descriptors.hpp"
#include "keeper/errands.hpp"
#include "keeper/event_sink.hpp"
#include "keeper/keeper.hpp"
#include "pool/base.hpp"
#include "pool/figures/lease_meter.hpp"
#include "pool/fleet/fleet.hpp"

#include <copool/config.hpp>
#include <copool/detail/asio.hpp>

#include <asio/execution_context.hpp>

#include <atomic>
#include <concepts>
#include <memory>

namespace copool::detail {

// What is behind a pool. Its threads end with the pool, but its memory stays for as long as a
// lease, a ticket, a refused waiter or a stuck errand refers to it.
class pool_state : public std::enable_shared_from_this<pool_state> {
 public:
  explicit pool_state(pool_config config);
  // Once a shared_ptr owns it.
  void start(fleet_plan first);
  // Closes with no grace, and ends the threads. Blocks.
  void stop() noexcept;

  [[nodiscard]] fleet& members() noexcept { return fleet_; }
  [[nodiscard]] measuring& measures() noexcept { return measuring_; }
  // Whether anybody wants waits and statements timed.
  [[nodiscard]] bool is_timed() const noexcept { return is_traced() || measuring_.is_on(); }
  [[nodiscard]] bool is_traced() const noexcept { return on_statement_ != nullptr; }
  void trace(const statement_trace& seen) const noexcept;
  [[nodiscard]] instant started_at() const noexcept { return started_at_; }

  [[nodiscard]] keeper& keeps() noexcept { return keeper_; }
  [[nodiscard]] event_sink& events() noexcept { return events_; }
  [[nodiscard]] errands& errand_threads() noexcept { return errands_; }
  // For request threads, which must not lock. False if the pool has stopped.
  [[nodiscard]] bool run_errand(std::function<void()> job) noexcept;

  [[nodiscard]] refusal make_refusal(error why);
  void forget_loop(net::execution_context& loop) noexcept;

  // In a forked child: refuses all work without a word to the server or to the pool's threads.
  void disown() noexcept;
  [[nodiscard]] bool is_disowned() const noexcept { return disowned_; }
  [[nodiscard]] error closed_error() const;

  // From any thread, and again with an earlier time.
  void begin_close(instant cut_off_at) noexcept;
  [[nodiscard]] bool is_closing() const noexcept { return closing_.load(); }
  // Readable once the pool is closing.
  [[nodiscard]] int closing_descriptor() const noexcept { return closing_flag_.get(); }
  // Sequentially consistent: a decrement publishes the work to has_closed().
  void begin_closing_work() noexcept { closing_work_.fetch_add(1); }
  void end_closing_work() noexcept { closing_work_.fetch_sub(1); }
  [[nodiscard]] bool has_closed() const noexcept { return closing_work_.load() == 0; }

  // How long after the cut-off closing may take. Only DNS and cancel requests can take longer.
  static constexpr duration closing_allowance = std::chrono::seconds{2};

 private:
  template <std::invocable<connection_set&> Visit>
  void for_each_set(Visit visit) {
    fleet_.bases().for_each([&](base& each) {
      visit(each.pooled);
      visit(each.dedicated);
    });
  }

  const instant started_at_;
  const std::function<void(const statement_trace&)> on_statement_;
  measuring measuring_;
  fleet fleet_{*this};

  bool disowned_ = false;
  std::atomic<bool> closing_{false};
  std::atomic<std::size_t> closing_work_{1};  // The first is to give each base its share.
  bool has_shared_out_ = false;               // The keeper's.
  flag_descriptor closing_flag_;
  event_sink events_;
  errands errands_;
  keeper keeper_;
};

}  // namespace copool::detail
