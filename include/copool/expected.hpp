#pragma once

#include <copool/error.hpp>

#include <system_error>
#include <type_traits>
#include <utility>
#include <variant>

namespace copool {

/// A `T`, or the error that took its place: what the `nothrow` form of an operation gives.
template <class T>
class [[nodiscard]] expected {
  using stored = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

 public:
  expected() = default;
  // NOLINTBEGIN(*-explicit-*): both stand for an expected wherever one is returned.
  expected(stored value) : content_{std::in_place_index<0>, std::move(value)} {}
  expected(copool::error failure) : content_{std::in_place_index<1>, std::move(failure)} {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] bool has_value() const noexcept { return content_.index() == 0; }
  explicit operator bool() const noexcept { return has_value(); }

  /// These throw the error if there is no value.
  stored& value() & { return checked(*this); }
  [[nodiscard]] const stored& value() const& { return checked(*this); }
  T value() && { return static_cast<T>(std::move(checked(*this))); }
  stored& operator*() & { return value(); }
  const stored& operator*() const& { return value(); }
  T operator*() && { return std::move(*this).value(); }
  stored* operator->() { return &value(); }
  const stored* operator->() const { return &value(); }

  /// Throws `std::bad_variant_access` if there is a value.
  [[nodiscard]] const copool::error& error() const { return std::get<1>(content_); }
  /// The error's code, or none.
  [[nodiscard]] std::error_code code() const {
    return has_value() ? std::error_code{} : error().code();
  }

 private:
  static auto& checked(auto& self) {
    if (!self.has_value()) throw copool::error{self.error()};
    return std::get<0>(self.content_);
  }

  std::variant<stored, copool::error> content_;
};

}  // namespace copool
