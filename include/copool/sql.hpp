#pragma once

#include <copool/params.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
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

  std::string_view text_;
  std::optional<std::chrono::milliseconds> timeout_;
  bool cached_ = true;
};

namespace detail {

/// A statement that owns its text and arguments.
struct statement {
  template <argument... Args>
  explicit statement(const sql& source, const Args&... values)
      : text{source.text_},
        arguments(values...),
        timeout{source.timeout_},
        cached{source.cached_} {}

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
  // NOLINTNEXTLINE(*-use-equals-default): a constructor of its own makes temporaries safe on
  // GCC 12.
  pipeline() {}

  template <argument... Args>
  pipeline& add(const sql& text, const Args&... values) & {
    statements_.emplace_back(text, values...);
    return *this;
  }
  template <argument... Args>
  pipeline add(const sql& text, const Args&... values) && {
    return std::move(add(text, values...));
  }

  [[nodiscard]] std::size_t size() const noexcept { return statements_.size(); }
  [[nodiscard]] const std::vector<detail::statement>& statements() const noexcept {
    return statements_;
  }

 private:
  std::vector<detail::statement> statements_;
};

}  // namespace copool
