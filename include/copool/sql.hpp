#pragma once

#include <copool/params.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace copool {

namespace detail {
struct statement;
}

/// A statement's text, with how to run it. Any string converts to one; spell it out to add
/// options: `copool::sql{"SELECT ..."}.timeout(2s).uncached()`. The call that takes it copies it.
class sql {
 public:
  template <std::convertible_to<std::string_view> Text>
  // NOLINTNEXTLINE(*-explicit-*): a string is the usual way to write one.
  sql(const Text& text) : text_{text} {}
  // NOLINTNEXTLINE(*-explicit-*): the same, and a temporary is kept so that a named sql is safe.
  sql(std::string&& text) noexcept : owned_{std::move(text)} {}
  sql(std::nullptr_t) = delete;

  /// Replaces the base's `query_timeout`. 0: no deadline.
  [[nodiscard]] sql timeout(std::chrono::milliseconds limit) const {
    sql changed = *this;
    changed.timeout_ = limit;
    return changed;
  }

  /// Skips the statement cache, so the server plans it afresh for these arguments.
  [[nodiscard]] sql uncached() const {
    sql changed = *this;
    changed.cached_ = false;
    return changed;
  }

 private:
  friend detail::statement;

  [[nodiscard]] std::string_view text() const noexcept { return owned_.empty() ? text_ : owned_; }

  std::string_view text_;
  std::string owned_;
  std::optional<std::chrono::milliseconds> timeout_;
  bool cached_ = true;
};

namespace detail {

/// GCC before 13 destroys the members of such a lambda or aggregate twice, if it is a temporary
/// inside a co_await expression. `T` is as a forwarding reference deduces it.
template <class T>
inline constexpr bool is_miscompiled_temporary =
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
    !std::is_reference_v<T> && !std::is_trivially_destructible_v<T> &&
    (std::is_aggregate_v<T> || !std::is_move_assignable_v<T>);
#else
    false;
#endif

template <class... Ts>
constexpr void refuse_miscompiled_temporaries() noexcept {
  static_assert(!(is_miscompiled_temporary<Ts> || ...),
                "Inside co_await, GCC 12 miscompiles a temporary aggregate or lambda that holds "
                "strings or other objects by value. Give it a name first, and pass that.");
}

/// A statement that owns its text and arguments.
struct statement {
  template <argument... Args>
  explicit statement(const sql& source, Args&&... values)
      : text{source.text()},
        arguments(values...),
        timeout{source.timeout_},
        cached{source.cached_} {
    refuse_miscompiled_temporaries<Args...>();
  }

  std::string text;
  params arguments;
  std::optional<std::chrono::milliseconds> timeout;
  bool cached;
};

}  // namespace detail

/// Statements that travel in one round trip, and succeed or fail together. Its deadline is the
/// shortest `sql::timeout` among them.
class pipeline {
 public:
  template <argument... Args>
  pipeline& add(const sql& text, Args&&... values) & {
    statements_.emplace_back(text, std::forward<Args>(values)...);
    return *this;
  }
  template <argument... Args>
  pipeline add(const sql& text, Args&&... values) && {
    return std::move(add(text, std::forward<Args>(values)...));
  }

  [[nodiscard]] std::size_t size() const noexcept { return statements_.size(); }
  [[nodiscard]] const std::vector<detail::statement>& statements() const noexcept {
    return statements_;
  }

 private:
  std::vector<detail::statement> statements_;
};

}  // namespace copool
