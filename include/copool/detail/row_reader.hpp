#pragma once

#include <copool/detail/codecs.hpp>
#include <copool/detail/members.hpp>
#include <copool/detail/table.hpp>

#include <array>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

namespace copool::detail {

/// A NULL fits an optional whatever its column's type, since a bare `NULL` in SQL is text.
template <readable T>
void check_column(const table& source, std::size_t column, oid type, row_span rows) {
  if (codec<T>::accepts(type) || (codec<T>::nullable && source.is_null_in(rows, column))) return;
  source.reject(column, &codec<T>::name, misfit{fault::wrong_type});
}

/// The column must have passed `check_column`. Unasked, GCC won't inline a try block.
template <readable T>
[[gnu::always_inline]] inline T read_column(const table& source, std::size_t column,
                                            const cell& in) {
  try {
    return read_value<T>(in);
  } catch (const misfit& why) {
    source.reject(column, &codec<T>::name, why);
  }
}

template <readable T>
T read_cell(const table& source, std::size_t row, std::size_t column) {
  const cell in = source.at(row, column);
  check_column<T>(source, column, in.type, {row, row + 1});
  return read_column<T>(source, column, in);
}

template <class Value, class Types, class Indices>
class basic_row_reader;

/// Builds a `Value` from each row's columns, having checked their number and types once.
template <class Value, class... Ts, std::size_t... Is>
class basic_row_reader<Value, type_list<Ts...>, std::index_sequence<Is...>> {
  static_assert((readable<Ts> && ...),
                "copool can't read one of these types: specialize copool::conversion for it");

 public:
  using value_type = Value;
  static constexpr bool borrows = (codec<Ts>::borrows || ...);

  explicit basic_row_reader(const table& source) : basic_row_reader{source, {0, source.rows()}} {}
  basic_row_reader(const table& source, row_span rows) {
    source.expect_columns(sizeof...(Ts));
    columns_ = {source.describe(Is)...};
    (check_column<Ts>(source, Is, std::get<Is>(columns_).type, rows), ...);
  }

  [[nodiscard]] Value read(const table& source, std::size_t row) const {
    return Value{read_column<Ts>(source, Is, source.fill(std::get<Is>(columns_), row, Is))...};
  }

 private:
  std::array<cell, sizeof...(Ts)> columns_;
};

template <class T>
concept plain_struct = std::is_class_v<T> && std::is_aggregate_v<T> && !readable<T>;

template <class... Ts>
struct reader_for {
  using type =
      basic_row_reader<std::tuple<Ts...>, type_list<Ts...>, std::index_sequence_for<Ts...>>;
};

template <plain_struct T>
struct reader_for<T> {
  static_assert(member_count<T>() >= 1 && member_count<T>() <= max_members,
                "a struct read from a row needs 1 to 32 members");
  using type = basic_row_reader<T, members_of<T>, std::make_index_sequence<member_count<T>()>>;
};

template <class... Ts>
using row_reader = typename reader_for<Ts...>::type;

/// Walks anything that has `operator[]`, and gives its elements by value.
template <class Rows>
class row_iterator {
 public:
  using value_type = typename Rows::value_type;
  using difference_type = std::ptrdiff_t;
  using reference = value_type;
  using pointer = void;
  using iterator_category = std::input_iterator_tag;
  using iterator_concept = std::forward_iterator_tag;

  row_iterator() = default;
  row_iterator(const Rows& rows, std::size_t index) noexcept : rows_{&rows}, index_{index} {}

  value_type operator*() const { return (*rows_)[index_]; }
  row_iterator& operator++() noexcept {
    ++index_;
    return *this;
  }
  row_iterator operator++(int) noexcept { return {*rows_, index_++}; }
  friend bool operator==(const row_iterator&, const row_iterator&) = default;

 private:
  const Rows* rows_ = nullptr;
  std::size_t index_ = 0;
};

}  // namespace copool::detail
