#pragma once

#include <copool/detail/ticket.hpp>
#include <copool/options.hpp>
#include <copool/queries.hpp>
#include <copool/transaction.hpp>

#include <utility>

struct pg_conn;

namespace copool {

namespace detail {
task<pg_conn*> expose_handle(ticket access);
void give_back(session& held, bool used) noexcept;
}  // namespace detail

/// The sole use of one connection, until the lease is destroyed or released. It may move between
/// threads and outlive its pool. Empty, released or moved from, it gives `errc::detached`.
class lease : public queries<lease> {
 public:
  lease() noexcept = default;
  lease(detail::session& held, bool used) noexcept : session_{&held}, used_{used} {}
  lease(lease&& other) noexcept
      : session_{std::exchange(other.session_, nullptr)}, used_{other.used_} {}
  lease& operator=(lease&& other) noexcept {
    lease replaced{std::move(other)};
    std::swap(session_, replaced.session_);
    std::swap(used_, replaced.used_);
    return *this;
  }
  ~lease() { release(); }

  /// Opens a transaction, whose BEGIN travels with its first statement. While it lives, the
  /// lease's own statements join it, and another `begin()` gives `errc::busy`.
  template <form Form = throwing>
  operation<Form, transaction> begin(transaction_options options = {}) {
    return detail::deliver<Form>(detail::begin(detail::ticket_of(*this), options));
  }

  /// The `PGconn`: idle, non-blocking and outside pipeline mode. It is the caller's until the
  /// lease's next operation or its return, and must not be closed or reset.
  template <form Form = throwing>
  operation<Form, pg_conn*> native_handle() {
    return detail::deliver<Form>(detail::expose_handle(detail::ticket_of(*this)));
  }

  /// Returns the connection now. Never blocks, on any thread.
  void release() noexcept {
    if (session_ != nullptr) detail::give_back(*std::exchange(session_, nullptr), used_);
  }

  /// Whether it holds a connection.
  explicit operator bool() const noexcept { return session_ != nullptr; }

 private:
  friend detail::ticket detail::ticket_of(lease& holder) noexcept;

  detail::session* session_ = nullptr;
  bool used_ = false;  // Until it is, the return has nothing to clean or detach.
};

}  // namespace copool
