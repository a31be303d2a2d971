#pragma once

#include <cstdint>
#include <memory>
#include <utility>

namespace copool::detail {

class session;
class scope;

/// The right to use a connection during one lease, and within one transaction, stream or COPY if
/// `within` is set. It may outlive them all, and is then refused.
struct ticket {
  // Not an aggregate, so that temporaries are safe inside co_await on GCC 12.
  ticket() noexcept = default;
  ticket(std::shared_ptr<session> held, std::uint64_t number) noexcept
      : target{std::move(held)}, lease{number} {}

  [[nodiscard]] ticket narrowed_to(std::shared_ptr<scope> inner) const noexcept {
    ticket narrowed{target, lease};
    narrowed.within = std::move(inner);
    return narrowed;
  }

  std::shared_ptr<session> target;
  std::uint64_t lease = 0;
  std::shared_ptr<scope> within;
};

/// The ticket of a transaction, stream or COPY, which abandons it when destroyed unfinished.
class scope_owner {
 public:
  scope_owner() noexcept = default;
  explicit scope_owner(ticket owned) noexcept : ticket_{std::move(owned)} {}
  scope_owner(scope_owner&&) noexcept = default;
  scope_owner& operator=(scope_owner&& other) noexcept {
    const scope_owner replaced{std::exchange(ticket_, std::exchange(other.ticket_, {}))};
    return *this;
  }
  ~scope_owner();

  [[nodiscard]] const ticket& get() const noexcept { return ticket_; }
  /// Whether its owner has brought it to an end.
  [[nodiscard]] bool finished() const noexcept;

 private:
  ticket ticket_;
};

}  // namespace copool::detail
