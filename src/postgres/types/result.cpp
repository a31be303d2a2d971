#include <copool/detail/table.hpp>
#include <copool/result.hpp>

#include <libpq-fe.h>

#include <atomic>
#include <charconv>
#include <new>
#include <string>

#include "catalog.hpp"

namespace copool {
namespace detail {
namespace {

std::string count_of(std::size_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string{noun} + (count == 1 ? "" : "s");
}

}  // namespace

/// Lives in the PGresult's own memory, which saves an allocation.
struct table::counted : shared {
  std::atomic<std::size_t> owners{1};
};

table::table(pg_result* owned) {
  if (owned == nullptr) return;
  void* const place = PQresultAlloc(owned, sizeof(counted));
  if (place == nullptr) {
    PQclear(owned);
    throw std::bad_alloc{};
  }
  shared_ = new (place) counted{{owned, static_cast<std::size_t>(PQntuples(owned)),
                                 static_cast<std::size_t>(PQnfields(owned))}};
}

void table::retain() const noexcept {
  static_cast<counted*>(shared_)->owners.fetch_add(1, std::memory_order_relaxed);
}

void table::release() const noexcept {
  auto& owners = static_cast<counted*>(shared_)->owners;
  // Acquire: pairs with other owners' release below, so that their reads precede the freeing.
  // A sole owner has nobody to race with, and skips the locked instruction.
  if (owners.load(std::memory_order_acquire) == 1 ||
      owners.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    PQclear(shared_->native);
  }
}

std::string_view table::column_name(std::size_t column) const noexcept {
  return PQfname(shared_->native, static_cast<int>(column));
}

bool table::is_null_in(row_span span, std::size_t column) const noexcept {
  for (std::size_t row = span.first; row < span.end; ++row) {
    if (!at(row, column).is_null()) return false;
  }
  return true;
}

cell table::describe(std::size_t column) const noexcept {
  const auto index = static_cast<int>(column);
  return {.type = oid{PQftype(shared_->native, index)},
          .binary = PQfformat(shared_->native, index) != 0};
}

cell table::at(std::size_t row, std::size_t column) const noexcept {
  return fill(describe(column), row, column);
}

void table::no_such(std::string_view noun, std::size_t index, std::size_t count) {
  throw error{errc::bad_shape, "no " + std::string{noun} + " at index " + std::to_string(index) +
                                   ": the result has " + count_of(count, noun)};
}

std::size_t table::checked_column(std::size_t column) const {
  if (column >= columns()) no_such("column", column, columns());
  return column;
}

// Not PQfnumber, which folds case, needs a NUL and can allocate.
std::size_t table::checked_column(std::string_view name) const {
  for (std::size_t column = 0; column < columns(); ++column) {
    if (column_name(column) == name) return column;
  }
  throw error{errc::bad_shape,
              "no column \"" + std::string{name} + "\": the result has " + list_columns()};
}

void table::expect_columns(std::size_t count) const {
  if (columns() == count) return;
  throw error{errc::bad_shape,
              "expected " + count_of(count, "column") + ", but the result has " + list_columns()};
}

void table::expect_one_cell() const {
  expect_columns(1);
  if (rows() == 1) return;
  throw error{errc::bad_shape, "expected 1 row, but the result has " + count_of(rows(), "row")};
}

std::string table::list_columns() const {
  std::string list = count_of(columns(), "column");
  for (std::size_t column = 0; column < columns(); ++column) {
    list += column == 0 ? ": \"" : ", \"";
    list += column_name(column);
    list += '"';
  }
  return list;
}

void table::reject(std::size_t column, name_function target, const misfit& why) const {
  throw error{errc::bad_conversion, "can't read column \"" + std::string{column_name(column)} +
                                        "\" (index " + std::to_string(column) + ", " +
                                        type_name(describe(column).type) + ") as " + target() +
                                        ": " + why.what()};
}

}  // namespace detail

std::uint64_t result::affected_rows() const noexcept {
  // Empty for statements that report no count, and for no result at all.
  const std::string_view text = PQcmdTuples(table_.native_handle());
  std::uint64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

}  // namespace copool
