#pragma once

#include <concepts>
#include <source_location>
#include <string_view>

namespace copool {

class pool;

namespace detail {
class base;
}

/// A base of one pool, found once. Cheap to copy, and valid while that pool lives. While its base
/// is removed, it gives `errc::unknown_base`.
class base_handle {
 public:
  /// No base: using it gives `errc::unknown_base`.
  base_handle() = default;

  [[nodiscard]] std::string_view name() const noexcept;
  bool operator==(const base_handle&) const = default;

 private:
  friend pool;
  explicit base_handle(detail::base* target) noexcept : base_{target} {}

  detail::base* base_ = nullptr;
};

/// A parameter that takes a base's name or handle, and notes the caller for the default label.
class base_ref {
 public:
  // NOLINTBEGIN(*-explicit-*): callers pass the name or the handle itself.
  base_ref(base_handle handle,
           std::source_location caller = std::source_location::current()) noexcept
      : handle_{handle}, caller_{caller} {}
  template <std::convertible_to<std::string_view> Name>
  base_ref(const Name& name, std::source_location caller = std::source_location::current())
      : name_{name}, caller_{caller} {}
  // NOLINTEND(*-explicit-*)
  base_ref(std::nullptr_t) = delete;

 private:
  friend pool;

  base_handle handle_;
  std::string_view name_;
  std::source_location caller_;
};

}  // namespace copool
