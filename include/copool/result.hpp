#pragma once

#include <copool/detail/row_reader.hpp>
#include <copool/detail/table.hpp>
#include <copool/error.hpp>
#include <copool/row.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace copool {

/// The rows of a result as tuples or structs, each decoded when it is asked for. The range keeps
/// the result alive; its iterators need the range.
template <class... Ts>
class typed_rows {
  using reader = detail::row_reader<Ts...>;

 public:
  using value_type = typename reader::value_type;
  using iterator = detail::row_iterator<typed_rows>;

  [[nodiscard]] std::size_t size() const noexcept { return table_.rows(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] iterator begin() const noexcept { return {*this, 0}; }
  [[nodiscard]] iterator end() const noexcept { return {*this, size()}; }

  /// Throws `errc::bad_shape` if there is no such row.
  [[nodiscard]] value_type operator[](std::size_t index) const& {
    return reader_.read(table_, table_.checked_row(index));
  }
  value_type operator[](std::size_t index) const&&
    requires reader::borrows
  = delete;  // The view could dangle: name the range.

  [[nodiscard]] std::vector<value_type> to_vector() const& {
    std::vector<value_type> values;
    values.reserve(size());
    for (value_type&& value : *this) values.push_back(std::move(value));
    return values;
  }
  std::vector<value_type> to_vector() const&&
    requires reader::borrows
  = delete;

 private:
  friend class result;

  explicit typed_rows(detail::table table) : table_{std::move(table)}, reader_{table_} {}

  detail::table table_;
  reader reader_;
};

/// What a statement returned. It never changes and needs no connection. Copies are cheap, share
/// the data, and can be used from any thread.
class result {
 public:
  using value_type = row;
  using iterator = detail::row_iterator<result>;

  /// No rows and no columns.
  result() noexcept = default;
  /// Takes over a `PGresult`, which may be null.
  explicit result(pg_result* owned) : table_{owned} {}

  /// The number of rows.
  [[nodiscard]] std::size_t size() const noexcept { return table_.rows(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// The rows that the statement inserted, updated, deleted, merged, selected or copied.
  [[nodiscard]] std::uint64_t affected_rows() const noexcept;

  [[nodiscard]] std::size_t column_count() const noexcept { return table_.columns(); }
  /// Valid while the result lives. Throws `errc::bad_shape` if there is no such column.
  [[nodiscard]] std::string_view column_name(std::size_t column) const {
    return table_.column_name(table_.checked_column(column));
  }
  /// The first column with exactly this name. Throws `errc::bad_shape` if there is none.
  [[nodiscard]] std::size_t column_index(std::string_view name) const {
    return table_.checked_column(name);
  }

  /// Throws `errc::bad_shape` if there is no such row.
  [[nodiscard]] row operator[](std::size_t index) const {
    return {table_, table_.checked_row(index)};
  }
  [[nodiscard]] iterator begin() const noexcept { return {*this, 0}; }
  [[nodiscard]] iterator end() const noexcept { return {*this, size()}; }

  /// The rows as `std::tuple<Ts...>`, or, given one plain struct, as that struct with its members
  /// filled by position. Throws `errc::bad_shape` unless each column has one type or member, and
  /// `errc::bad_conversion` now for a wrong type, or later for a value that doesn't fit.
  template <class... Ts>
  [[nodiscard]] typed_rows<Ts...> as() const {
    return typed_rows<Ts...>{table_};
  }

  /// The only cell. Throws `errc::bad_shape` unless there is one row of one column.
  template <readable T>
  [[nodiscard]] T value() const& {
    table_.expect_one_cell();
    return detail::read_cell<T>(table_, 0, 0);
  }
  template <readable T>
    requires detail::codec<T>::borrows
  T value() const&& = delete;  // The view would dangle: name the result.

  /// The `PGresult`, in text or binary format, or null. It stays owned by this result.
  [[nodiscard]] const pg_result* native_handle() const noexcept { return table_.native_handle(); }

 private:
  detail::table table_;
};

}  // namespace copool
