#pragma once

#include "pool/acquire.hpp"
#include "pool/fleet/routing.hpp"
#include "pool/suspended_frames.hpp"
#include "postgres/sql_facts.hpp"

#include <copool/detail/asio.hpp>
#include <copool/expected.hpp>
#include <copool/result.hpp>
#include <copool/sql.hpp>

#include <asio/io_context.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

namespace copool::detail {

// One shared statement. Its caller and a batcher both own it, since either may give up first.
class call {
 public:
  using handler = net::async_result<net::use_awaitable_t<>, void()>::handler_type;

  // An answer that sends the caller to a lease of its own.
  static constexpr std::nullopt_t run_alone = std::nullopt;

  call(statement&& to_run, bool only_reads, const sql_facts& shown, plain_request from,
       std::shared_ptr<const acquire_request> with) noexcept
      : work{std::move(to_run)},
        read_only{only_reads},
        facts{shown},
        origin{from},
        options{std::move(with)} {}

  statement work;
  const bool read_only;
  const sql_facts facts;
  const plain_request origin;
  const std::shared_ptr<const acquire_request> options;  // May be null.

  suspended_frames frames;

  // The batcher's, until it is answered.
  instant arrived;
  instant queue_deadline;
  instant run_deadline = never;  // Set when it is first sent.
  unsigned attempts = 0;
  std::shared_ptr<pool_state>
      kept_pool;  // Once it is to run alone, for the caller to come back to.

  [[nodiscard]] base& target() const noexcept { return origin.set().owner(); }
  // As far as its text shows.
  [[nodiscard]] bool may_write() const noexcept { return !read_only && !facts.is_select; }
  // Empty: its caller's place.
  [[nodiscard]] std::string_view label() const noexcept {
    return options ? options->label() : std::string_view{};
  }
  [[nodiscard]] bool is_redirected() const noexcept {
    return options && &options->set() != &origin.set();
  }
  [[nodiscard]] duration queue_timeout() const noexcept {
    const duration whole = options ? options->timeout() : origin.timeout();
    return is_redirected() ? replica_timeout(target(), whole) : whole;
  }
  [[nodiscard]] std::span<const owned_setting> settings() const noexcept {
    return options ? options->settings() : std::span<const owned_setting>{};
  }
  // 0: none.
  [[nodiscard]] std::chrono::milliseconds run_timeout() const noexcept {
    return work.timeout.value_or(target().terms.query_timeout.get());
  }

  // `plain` is the caller's loop, if its executor is no strand.
  void suspend(handler&& caller, net::io_context* plain) noexcept {
    frames.locate_outermost(caller);
    caller_.emplace(std::move(caller));
    plain_ = plain;
  }

  // Only the first call of any of the next three has an effect.

  // Resumes the caller, perhaps before it returns.
  void answer(std::optional<expected<result>> given) noexcept;
  // Never resumes it before it returns.
  void answer_later(error why) noexcept;
  // The caller's loop is being destroyed.
  void abandon() noexcept {
    if (settle()) static_cast<void>(take_caller());
  }

  [[nodiscard]] bool is_settled() const noexcept {
    return settled_.load(std::memory_order_relaxed);
  }
  // For the caller, once resumed.
  [[nodiscard]] std::optional<expected<result>>& outcome() noexcept { return outcome_; }

 private:
  // It only picks the winner: the caller's executor publishes the outcome.
  [[nodiscard]] bool settle() noexcept {
    return !is_settled() && !settled_.exchange(true, std::memory_order_relaxed);
  }
  [[nodiscard]] handler take_caller() noexcept { return std::move(caller_.value()); }

  std::atomic<bool> settled_{false};

  net::io_context* plain_ = nullptr;
  std::optional<handler> caller_;
  std::optional<expected<result>> outcome_;
};

// The batcher's share of a call. The suspended caller owns the call too, and the call the caller,
// so a share that is dropped unanswered abandons it.
class pending_call {
 public:
  explicit pending_call(std::shared_ptr<call> shared) noexcept : call_{std::move(shared)} {}
  pending_call(pending_call&&) noexcept = default;
  pending_call& operator=(pending_call&& other) noexcept {
    call_.swap(other.call_);
    return *this;
  }
  ~pending_call() {
    if (call_) call_->abandon();
  }

  call& operator*() const noexcept { return *call_; }
  call* operator->() const noexcept { return call_.get(); }

 private:
  std::shared_ptr<call> call_;
};

}  // namespace copool::detail
