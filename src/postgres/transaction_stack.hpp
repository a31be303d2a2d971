#pragma once

#include "postgres/connection.hpp"
#include "postgres/scope.hpp"

#include <copool/options.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

namespace copool::detail {

// A holder's transaction (depth 0) and its savepoints. Each starts on the server only with the
// next statement, so the deepest ones may be unknown there.
class transaction_stack {
 public:
  [[nodiscard]] bool empty() const noexcept { return levels_.empty(); }
  [[nodiscard]] std::optional<std::size_t> depth_of(const scope* level) const noexcept;
  [[nodiscard]] std::optional<std::size_t> outermost_dropped() const noexcept;
  [[nodiscard]] bool is_read_only() const noexcept { return !empty() && options_.read_only; }
  [[nodiscard]] bool has_started(std::size_t depth) const noexcept { return depth < started_; }

  // The server can't be left to remember a failure, since the statement may never have reached it.
  // This is for the batch in flight, which ran in the innermost level even if that is dropped.
  void note_failure() noexcept { fail_last_of(levels_.size()); }
  // For an operation that was given up, and may have begun after a drop that is yet to be noticed.
  void note_give_up() noexcept { fail_last_of(outermost_dropped().value_or(levels_.size())); }
  // Fails the levels that have noted such an operation of their own.
  void heed_give_ups() noexcept;
  [[nodiscard]] bool has_failed() const noexcept { return failed_at_.has_value(); }
  // After a rollback to a savepoint of the holder's own SQL.
  void note_recovery() noexcept { failed_at_.reset(); }

  // The options count at depth 0 only.
  [[nodiscard]] std::shared_ptr<scope> push(transaction_options options);
  // Ends the level at `depth` and the deeper ones. Only the first counts as finished by its owner.
  void pop_to(std::size_t depth, scope::fate fate) noexcept;
  void excuse(bool excused) noexcept;

  // The first says whether it had to.
  [[nodiscard]] bool queue_begin(connection& link) const;
  void queue_savepoints(connection& link) const;
  void note_started(std::size_t count) noexcept { started_ += count; }
  void forget_starts() noexcept { started_ = 0; }
  static void queue_commit(connection& link, std::size_t depth);
  static void queue_rollback(connection& link, std::size_t depth);

 private:
  void fail_last_of(std::size_t count) noexcept;

  std::vector<std::shared_ptr<scope>> levels_;
  std::size_t started_ = 0;
  std::optional<std::size_t> failed_at_;
  transaction_options options_;
};

}  // namespace copool::detail
