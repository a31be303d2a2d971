#pragma once

#include <copool/detail/big_endian.hpp>
#include <copool/detail/codec.hpp>
#include <copool/numeric.hpp>
#include <copool/uuid.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

// Each `read` here handles the usual binary case inline, and leaves the rest to compiled code.

namespace copool::detail {

template <class T, class... Candidates>
concept any_of = (std::same_as<T, Candidates> || ...);

/// Characters are left out: `'1'` could mean 1, 49 or "1".
template <class T>
concept integer = std::integral<T> && sizeof(T) <= sizeof(std::int64_t) &&
                  !any_of<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

bool parse_bool(const cell& in);

template <>
struct codec<bool> : codec_base<oid::boolean, format::binary> {
  static std::string name() { return "bool"; }
  static void write(byte_buffer& out, bool value) { put(out, value); }
  static bool accepts(oid type) noexcept { return is_one_of<oid::boolean>(type); }
  static bool read(const cell& in) {
    return in.binary ? get<std::uint8_t>(in.bytes()) != 0 : parse_bool(in);
  }
};

void write_integer(byte_buffer& out, std::int64_t value, oid type);
/// For text and `numeric`. `T` is one of the two 64-bit types.
template <class T>
T read_decimal(const cell& in);
std::string integer_name(bool is_signed, std::size_t bytes);

constexpr bool is_exact_number(oid type) noexcept {
  return is_one_of<oid::int2, oid::int4, oid::int8, oid::object_id, oid::numeric>(type);
}

/// The narrowest type that holds every `T`. For 64 unsigned bits that would be `numeric`, but
/// comparing a column with one defeats its index.
template <integer T>
constexpr oid integer_type() noexcept {
  if (std::numeric_limits<T>::digits < 16) return oid::int2;
  return std::numeric_limits<T>::digits < 32 ? oid::int4 : oid::int8;
}

template <integer To, integer From>
constexpr To narrow(From value) {
  if (!std::in_range<To>(value)) fail(fault::out_of_range);
  return static_cast<To>(value);
}

template <integer T>
struct codec<T> : codec_base<integer_type<T>(), format::binary> {
  static std::string name() { return integer_name(std::is_signed_v<T>, sizeof(T)); }
  static void write(byte_buffer& out, T value) {
    write_integer(out, narrow<std::int64_t>(value), integer_type<T>());
  }
  static bool accepts(oid type) noexcept { return is_exact_number(type); }
  static T read(const cell& in) {
    if (in.binary) {
      if (in.type == oid::int8) return narrow<T>(get<std::int64_t>(in.bytes()));
      if (in.type == oid::int4) return narrow<T>(get<std::int32_t>(in.bytes()));
      if (in.type == oid::int2) return narrow<T>(get<std::int16_t>(in.bytes()));
      if (in.type == oid::object_id) return narrow<T>(get<std::uint32_t>(in.bytes()));
    }
    using widest = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    return narrow<T>(read_decimal<widest>(in));
  }
};

constexpr bool is_number(oid type) noexcept {
  return is_one_of<oid::float4, oid::float8>(type) || is_exact_number(type);
}

/// For text, and for numbers of another type.
template <class T>
T convert_to_float(const cell& in);

template <any_of<float, double> T>
struct codec<T> : codec_base<std::same_as<T, float> ? oid::float4 : oid::float8, format::binary> {
  static std::string name() { return name_of<T>(); }
  static void write(byte_buffer& out, T value) { put(out, value); }
  static bool accepts(oid type) noexcept { return is_number(type); }
  static T read(const cell& in) {
    if (!in.binary || in.type != codec::sent_type) return convert_to_float<T>(in);
    const T value = get<T>(in.bytes());
    // Text has only one NaN.
    return __builtin_isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
  }
};

template <>
struct codec<numeric> : codec_base<oid::numeric, format::text> {
  static std::string name() { return "copool::numeric"; }
  static void write(byte_buffer& out, const numeric& value) { out.append(value.to_string()); }
  static bool accepts(oid type) noexcept { return is_number(type); }
  static numeric read(const cell& in);
};

template <>
struct codec<uuid> : codec_base<oid::uuid, format::binary> {
  static std::string name() { return "copool::uuid"; }
  static void write(byte_buffer& out, const uuid& value);
  static bool accepts(oid type) noexcept { return is_one_of<oid::uuid>(type); }
  static uuid read(const cell& in);
};

/// Untyped text works wherever the server takes a quoted literal.
using literal_codec = codec_base<oid::untyped, format::text>;

void write_text(byte_buffer& out, std::string_view text);
std::string cell_text(const cell& in);

template <>
struct codec<std::string> : literal_codec {
  static std::string name() { return "std::string"; }
  static void write(byte_buffer& out, const std::string& value) { write_text(out, value); }
  static bool accepts(oid /*type*/) noexcept { return true; }
  static std::string read(const cell& in) {
    return is_one_of<oid::text, oid::varchar>(in.type) ? std::string{in.bytes()} : cell_text(in);
  }
};

template <>
struct codec<std::string_view> : literal_codec {
  static constexpr bool borrows = true;
  static std::string name() { return "std::string_view"; }
  static void write(byte_buffer& out, std::string_view value) { write_text(out, value); }
  /// Only the types whose text is in the result whatever its format.
  static bool accepts(oid type) noexcept;
  static std::string_view read(const cell& in);
};

template <any_of<const char*, char*> T>
struct codec<T> : literal_codec {
  static constexpr bool nullable = true;
  static std::string name() { return "const char*"; }
  static bool write(byte_buffer& out, const char* value) {
    if (value != nullptr) out.append(value);
    return value != nullptr;
  }
};

/// A literal or a buffer: like any C string, it ends at its first NUL.
template <class T>
  requires std::is_bounded_array_v<T> && std::same_as<std::remove_extent_t<T>, char>
struct codec<T> : literal_codec {
  static std::string name() { return "char[]"; }
  static void write(byte_buffer& out, const T& value) {
    const std::string_view whole{static_cast<const char*>(value), sizeof(T)};
    out.append(whole.substr(0, whole.find('\0')));
  }
};

template <any_of<std::nullptr_t, std::nullopt_t> T>
struct codec<T> : literal_codec {
  static constexpr bool nullable = true;
  static std::string name() { return name_of<T>(); }
  static bool write(byte_buffer& /*out*/, T /*value*/) noexcept { return false; }
};

}  // namespace copool::detail
