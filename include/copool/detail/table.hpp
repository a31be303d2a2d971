#pragma once

#include <copool/detail/wire.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

struct pg_result;

namespace copool::detail {

/// Shared ownership of a `PGresult`, and all access to it. Positions are checked only by the
/// functions that say so.
class table {
 public:
  table() noexcept = default;
  explicit table(pg_result* owned);
  table(const table& other) noexcept : shared_{other.shared_} {
    if (shared_ != nullptr) retain();
  }
  table(table&& other) noexcept : shared_{std::exchange(other.shared_, nullptr)} {}
  table& operator=(const table& other) noexcept { return *this = table{other}; }
  table& operator=(table&& other) noexcept {
    table taken{std::move(other)};
    std::swap(shared_, taken.shared_);
    return *this;
  }
  ~table() {
    if (shared_ != nullptr) release();
  }

  [[nodiscard]] pg_result* native_handle() const noexcept;
  [[nodiscard]] std::size_t rows() const noexcept;
  [[nodiscard]] std::size_t columns() const noexcept;
  [[nodiscard]] std::string_view column_name(std::size_t column) const noexcept;
  [[nodiscard]] bool is_all_null(std::size_t column) const noexcept;

  /// A cell with the column's type and format, and no value.
  [[nodiscard]] cell describe(std::size_t column) const noexcept;
  /// Puts the values of a row into cells from `describe`, one for each column.
  void load(std::size_t row, std::span<cell> cells) const noexcept;
  [[nodiscard]] cell at(std::size_t row, std::size_t column) const noexcept;

  // These throw `errc::bad_shape`.
  [[nodiscard]] std::size_t checked_row(std::size_t row) const;
  [[nodiscard]] std::size_t checked_column(std::size_t column) const;
  [[nodiscard]] std::size_t checked_column(std::string_view name) const;
  void expect_columns(std::size_t count) const;
  void expect_one_cell() const;

  /// Throws `errc::bad_conversion`.
  [[noreturn]] void reject(std::size_t column, name_function target, const misfit& why) const;

 private:
  struct shared;

  void retain() const noexcept;
  void release() const noexcept;
  [[nodiscard]] std::string list_columns() const;

  shared* shared_ = nullptr;
};

}  // namespace copool::detail
