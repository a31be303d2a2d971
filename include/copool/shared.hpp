#pragma once

#include <copool/form.hpp>
#include <copool/result.hpp>
#include <copool/sql.hpp>

#include <memory>
#include <source_location>
#include <utility>

namespace copool {

class pool;

namespace detail {
class acquire_request;
class base;
}  // namespace detail

/// Runs self-contained statements without a lease, so that concurrent callers ride one round trip.
/// Each statement has its own transaction, error and snapshot. Cheap to copy, usable from any
/// thread, and valid while its pool lives.
///
/// A statement must leave nothing in the session. One that visibly would is refused with
/// `errc::bad_argument`. Cancelling one that was sent abandons it, and a write may still commit.
class shared_base {
 public:
  /// Commits the statement. If the connection is lost after it was sent: `errc::outcome_unknown`.
  template <form Form = throwing, argument... Args>
  operation<Form, result> query(const sql& text, Args&&... args) const {
    return start<Form>(detail::statement{text, std::forward<Args>(args)...}, false);
  }

  /// Runs the statement read-only and rolls it back. Retries it if the connection is lost.
  template <form Form = throwing, argument... Args>
  operation<Form, result> read(const sql& text, Args&&... args) const {
    return start<Form>(detail::statement{text, std::forward<Args>(args)...}, true);
  }

 private:
  friend pool;

  shared_base(detail::base& target, std::source_location caller,
              std::shared_ptr<const detail::acquire_request> options) noexcept
      : base_{&target}, caller_{caller}, options_{std::move(options)} {}
  explicit shared_base(error why) : refusal_{std::make_shared<const error>(std::move(why))} {}

  // Compiled in the library, so spelled like pool::start_acquire.
  template <class Form, class Operation = operation<Form, result>>
  Operation start(detail::statement&& work, bool read_only) const;

  detail::base* base_ = nullptr;
  std::source_location caller_;
  std::shared_ptr<const detail::acquire_request> options_;
  std::shared_ptr<const error> refusal_;  // What every statement gets, if there is no base.
};

}  // namespace copool
