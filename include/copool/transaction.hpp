#pragma once

#include <copool/detail/ticket.hpp>
#include <copool/options.hpp>
#include <copool/queries.hpp>

#include <utility>
#include <vector>

namespace copool {

namespace detail {
task<transaction> begin(ticket access, transaction_options options);
task<void> commit(ticket access);
task<void> roll_back(ticket access);
}  // namespace detail

/// A transaction, or a savepoint in one. Only `commit()` commits. Dropped unfinished, it is rolled
/// back, and raises `open_transaction` unless an exception or a cancellation is the cause. Once it
/// has ended or its lease is returned, it gives `errc::detached`.
class transaction : public queries<transaction> {
 public:
  transaction() = default;
  explicit transaction(detail::ticket access) noexcept : owner_{std::move(access)} {}

  /// Success means committed: if an earlier statement failed, this rolls back and fails.
  /// For a savepoint, its work becomes part of the enclosing transaction.
  template <form Form = throwing>
  operation<Form, void> commit() {
    return detail::deliver<Form>(detail::commit(owner_.get()));
  }

  /// Runs a last statement and commits, in one round trip. If the server rejects it, this rolls
  /// back.
  template <form Form = throwing, argument... Args>
  operation<Form, result> commit(const sql& text, Args&&... args) {
    return detail::deliver<Form>(detail::run_query(
        owner_.get(), detail::statement{text, std::forward<Args>(args)...}, true));
  }

  /// The same with several. Straight after `begin()`, the whole transaction is one round trip.
  template <form Form = throwing>
  operation<Form, std::vector<result>> commit(pipeline statements) {
    return detail::deliver<Form>(detail::run_pipeline(owner_.get(), std::move(statements), true));
  }

  /// Also succeeds if a failed commit or a lost connection has rolled it back already.
  template <form Form = throwing>
  operation<Form, void> rollback() {
    return detail::deliver<Form>(detail::roll_back(owner_.get()));
  }

  /// A nested transaction, whose rollback leaves this one usable, even after an error.
  template <form Form = throwing>
  operation<Form, transaction> savepoint() {
    return detail::deliver<Form>(detail::begin(owner_.get(), {}));
  }

  /// Whether `commit()` or `rollback()` has succeeded.
  [[nodiscard]] bool finished() const noexcept { return owner_.finished(); }

 private:
  friend detail::ticket detail::ticket_of(const transaction& holder) noexcept;

  detail::scope_owner owner_;
};

}  // namespace copool
