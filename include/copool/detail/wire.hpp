#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace copool::detail {

/// A PostgreSQL type. Any other number is a valid value too.
enum class oid : std::uint32_t {
  untyped = 0,  ///< An argument whose type the server infers, or an element of an unknown array.
  boolean = 16,
  bytea = 17,
  name = 19,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  text = 25,
  object_id = 26,
  json = 114,
  box = 603,
  float4 = 700,
  float8 = 701,
  bpchar = 1042,
  varchar = 1043,
  date = 1082,
  time = 1083,
  timestamp = 1114,
  timestamptz = 1184,
  interval = 1186,
  numeric = 1700,
  nothing = 2278,  ///< `void`
  uuid = 2950,
  jsonb = 3802,
};

enum class format : std::uint8_t { text = 0, binary = 1 };

/// One value as the server sent it.
struct cell {
  const char* data = nullptr;  ///< Null for NULL.
  std::size_t size = 0;
  oid type = oid::untyped;
  bool binary = false;

  [[nodiscard]] bool is_null() const noexcept { return data == nullptr; }
  [[nodiscard]] std::string_view bytes() const noexcept { return {data, size}; }
};

enum class fault : std::uint8_t {
  null,
  wrong_type,
  out_of_range,
  fraction,
  inexact,
  not_finite,
  has_months,
  malformed,
  dimensions,
  no_label,
  refused,
  has_nul,
  too_large,
  too_many,
};

/// Thrown by codecs, which don't know their column or argument. It never reaches a user: whoever
/// does know turns it into a `copool::error`.
class misfit : public std::exception {
 public:
  explicit misfit(fault why) noexcept : why_{why} {}
  [[nodiscard]] const char* what() const noexcept override;

 private:
  fault why_;
};

[[noreturn]] void fail(fault why);

/// Gives a C++ type's name. Only errors call it.
using name_function = std::string (*)();

/// Encoded arguments: in place while they are few and small.
class byte_buffer {
 public:
  byte_buffer() = default;
  byte_buffer(const byte_buffer&) = default;
  byte_buffer& operator=(const byte_buffer&) = default;
  byte_buffer(byte_buffer&& other) noexcept;
  byte_buffer& operator=(byte_buffer&& other) noexcept;
  ~byte_buffer() = default;

  /// Fails with `too_large` past what one message to the server can hold.
  void append(std::string_view bytes);
  void truncate(std::size_t size);

  [[nodiscard]] char* data() noexcept { return large_.empty() ? small_.data() : large_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::string_view view() const noexcept {
    return {large_.empty() ? small_.data() : large_.data(), size_};
  }

 private:
  std::vector<char> large_;  // Holds all the bytes, or none.
  std::uint32_t size_ = 0;
  std::array<char, 108> small_{};
};

}  // namespace copool::detail
