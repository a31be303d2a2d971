#pragma once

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

namespace copool::detail {

template <class T, class... Candidates>
concept any_of = (std::same_as<T, Candidates> || ...);

/// Characters are left out: `'1'` could mean 1, 49 or "1".
template <class T>
concept integer = std::integral<T> && sizeof(T) <= sizeof(std::int64_t) &&
                  !any_of<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

template <>
struct codec<bool> : codec_base<oid::boolean, format::binary> {
  static std::string name() { return "bool"; }
  static void write(byte_buffer& out, bool value);
  static bool accepts(oid type) noexcept { return is_one_of<oid::boolean>(type); }
  static bool read(const cell& in);
};

void write_integer(byte_buffer& out, std::int64_t value, oid type);
std::int64_t read_signed(const cell& in);
std::uint64_t read_unsigned(const cell& in);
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
    if constexpr (std::is_signed_v<T>) {
      return narrow<T>(read_signed(in));
    } else {
      return narrow<T>(read_unsigned(in));
    }
  }
};

constexpr bool is_number(oid type) noexcept {
  return is_one_of<oid::float4, oid::float8>(type) || is_exact_number(type);
}

template <>
struct codec<float> : codec_base<oid::float4, format::binary> {
  static std::string name() { return "float"; }
  static void write(byte_buffer& out, float value);
  static bool accepts(oid type) noexcept { return is_number(type); }
  static float read(const cell& in);
};

template <>
struct codec<double> : codec_base<oid::float8, format::binary> {
  static std::string name() { return "double"; }
  static void write(byte_buffer& out, double value);
  static bool accepts(oid type) noexcept { return is_number(type); }
  static double read(const cell& in);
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

template <>
struct codec<std::string> : literal_codec {
  static std::string name() { return "std::string"; }
  static void write(byte_buffer& out, const std::string& value) { write_text(out, value); }
  static bool accepts(oid /*type*/) noexcept { return true; }
  static std::string read(const cell& in);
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
