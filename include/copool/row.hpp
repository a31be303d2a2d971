#pragma once

#include <copool/detail/row_reader.hpp>
#include <copool/detail/table.hpp>
#include <copool/error.hpp>

#include <cstddef>
#include <string_view>
#include <utility>

namespace copool {

/// A type that a cell can be read as: one listed in docs/types.md, or one with a `conversion`.
template <class T>
concept readable = detail::readable<T>;

/// One cell. It keeps its result alive.
class field {
 public:
  [[nodiscard]] bool is_null() const noexcept { return table_.at(row_, column_).is_null(); }
  [[nodiscard]] std::string_view name() const noexcept { return table_.column_name(column_); }

  /// Throws `errc::bad_conversion` if the value doesn't fit `T`. NULL fits only an optional.
  template <readable T>
  [[nodiscard]] T as() const& {
    return detail::read_cell<T>(table_, row_, column_);
  }
  template <readable T>
    requires detail::codec<T>::borrows
  T as() const&& = delete;  // The view could dangle: use `row.get<T>(column)`.

 private:
  friend class row;

  field(detail::table table, std::size_t row_index, std::size_t column) noexcept
      : table_{std::move(table)}, row_{row_index}, column_{column} {}

  detail::table table_;
  std::size_t row_;
  std::size_t column_;
};

/// One row. It keeps its result alive.
///
/// A column is given by its index from 0, or by its exact name; of several with that name, the
/// first counts. One that doesn't exist throws `errc::bad_shape`.
class row {
 public:
  /// The number of columns.
  [[nodiscard]] std::size_t size() const noexcept { return table_.columns(); }

  [[nodiscard]] field operator[](std::size_t column) const {
    return {table_, index_, table_.checked_column(column)};
  }
  [[nodiscard]] field operator[](std::string_view column) const {
    return {table_, index_, table_.checked_column(column)};
  }

  /// Like `row[column].as<T>()`, but with no temporary, so `T` may be `std::string_view`.
  template <readable T>
  [[nodiscard]] T get(std::size_t column) const& {
    return detail::read_cell<T>(table_, index_, table_.checked_column(column));
  }
  template <readable T>
  [[nodiscard]] T get(std::string_view column) const& {
    return get<T>(table_.checked_column(column));
  }
  template <readable T>
    requires detail::codec<T>::borrows
  T get(std::size_t column) const&& = delete;  // The view could dangle: name the row.
  template <readable T>
    requires detail::codec<T>::borrows
  T get(std::string_view column) const&& = delete;

  /// All the columns, as a `std::tuple<Ts...>` or as one plain struct: see `result::as`.
  template <class... Ts>
  [[nodiscard]] auto as() const& {
    return detail::row_reader<Ts...>{table_, {index_, index_ + 1}}.read(table_, index_);
  }
  template <class... Ts>
    requires detail::row_reader<Ts...>::borrows
  void as() const&& = delete;  // The view could dangle: name the row.

 private:
  friend class result;

  row(detail::table table, std::size_t index) noexcept : table_{std::move(table)}, index_{index} {}

  detail::table table_;
  std::size_t index_;
};

}  // namespace copool
