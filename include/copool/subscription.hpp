#pragma once

#include <copool/form.hpp>
#include <copool/notification.hpp>

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace copool {

/// The channels to listen on: one name, several in braces, or a vector.
class channel_list {
 public:
  // NOLINTBEGIN(*-explicit-*): callers pass the names themselves.
  template <std::convertible_to<std::string_view>... Names>
  channel_list(const Names&... each) : names{std::string{std::string_view{each}}...} {}
  channel_list(std::vector<std::string> all) noexcept : names{std::move(all)} {}
  // NOLINTEND(*-explicit-*)

  std::vector<std::string> names;
};

namespace detail {
class listener;
task<notification> next_notification(std::shared_ptr<listener> source);
void unsubscribe(listener& source) noexcept;
}  // namespace detail

/// LISTEN on a dedicated connection, which is closed with the subscription. While `next()` is
/// pending, destroy it only from that call's executor.
class subscription {
 public:
  subscription() = default;
  explicit subscription(std::shared_ptr<detail::listener> source) noexcept
      : source_{std::move(source)} {}
  subscription(subscription&&) noexcept = default;
  subscription& operator=(subscription&& other) noexcept {
    const subscription replaced{std::exchange(source_, std::exchange(other.source_, nullptr))};
    return *this;
  }
  ~subscription() {
    if (source_) detail::unsubscribe(*source_);
  }

  /// Waits for the next notification, reconnecting for as long as it takes. Cancelling it loses
  /// none. Fails with `pool_closed` as soon as the pool closes, and with `connect_failed` if the
  /// server refuses for good; it can then be called again.
  template <form Form = throwing>
  operation<Form, notification> next() {
    return detail::deliver<Form>(detail::next_notification(source_));
  }

 private:
  std::shared_ptr<detail::listener> source_;
};

}  // namespace copool
