#pragma once

#include <copool/detail/wire.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

struct pg_result;

// From libpq-fe.h, so that reading a cell costs no more calls than it does by hand.
// NOLINTBEGIN(readability-*)
extern "C" {
char* PQgetvalue(const pg_result*, int, int);
int PQgetlength(const pg_result*, int, int);
int PQgetisnull(const pg_result*, int, int);
}
// NOLINTEND(readability-*)

namespace copool::detail {

struct row_span {
  std::size_t first;
  std::size_t end;
};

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

  [[nodiscard]] pg_result* native_handle() const noexcept {
    return shared_ != nullptr ? shared_->native : nullptr;
  }
  [[nodiscard]] std::size_t rows() const noexcept { return shared_ != nullptr ? shared_->rows : 0; }
  [[nodiscard]] std::size_t columns() const noexcept {
    return shared_ != nullptr ? shared_->columns : 0;
  }
  [[nodiscard]] std::string_view column_name(std::size_t column) const noexcept;
  [[nodiscard]] bool is_null_in(row_span span, std::size_t column) const noexcept;

  /// A cell with the column's type and format, and no value.
  [[nodiscard]] cell describe(std::size_t column) const noexcept;
  /// `described`, with its value in this row.
  [[nodiscard]] cell fill(cell described, std::size_t row, std::size_t column) const noexcept {
    const pg_result* const native = shared_->native;
    const auto r = static_cast<int>(row);
    const auto c = static_cast<int>(column);
    described.size = static_cast<std::size_t>(PQgetlength(native, r, c));
    const bool null = described.size == 0 && PQgetisnull(native, r, c) != 0;
    described.data = null ? nullptr : PQgetvalue(native, r, c);
    return described;
  }
  [[nodiscard]] cell at(std::size_t row, std::size_t column) const noexcept;

  // These throw `errc::bad_shape`.
  [[nodiscard]] std::size_t checked_row(std::size_t row) const {
    if (row >= rows()) no_such("row", row, rows());
    return row;
  }
  [[nodiscard]] std::size_t checked_column(std::size_t column) const;
  [[nodiscard]] std::size_t checked_column(std::string_view name) const;
  void expect_columns(std::size_t count) const;
  void expect_one_cell() const;

  /// Throws `errc::bad_conversion`.
  [[noreturn]] void reject(std::size_t column, name_function target, const misfit& why) const;

 private:
  struct shared {
    pg_result* native;
    std::size_t rows;
    std::size_t columns;
  };
  struct counted;

  [[noreturn]] static void no_such(std::string_view noun, std::size_t index, std::size_t count);
  void retain() const noexcept;
  void release() const noexcept;
  [[nodiscard]] std::string list_columns() const;

  shared* shared_ = nullptr;
};

}  // namespace copool::detail
