#pragma once

#include <copool/detail/codec.hpp>
#include <copool/detail/scalar_codecs.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace copool::detail {

/// The array type of each type that arguments are sent as.
constexpr oid array_of(oid element) noexcept {
  constexpr std::array<std::array<oid, 2>, 14> arrays{{
      {oid::boolean, oid{1000}},
      {oid::bytea, oid{1001}},
      {oid::int2, oid{1005}},
      {oid::int4, oid{1007}},
      {oid::int8, oid{1016}},
      {oid::float4, oid{1021}},
      {oid::float8, oid{1022}},
      {oid::timestamp, oid{1115}},
      {oid::date, oid{1182}},
      {oid::time, oid{1183}},
      {oid::timestamptz, oid{1185}},
      {oid::interval, oid{1187}},
      {oid::numeric, oid{1231}},
      {oid::uuid, oid{2951}},
  }};
  for (const auto& [scalar, array] : arrays) {
    if (scalar == element) return array;
  }
  return oid::untyped;
}

/// Nothing if `array` is surely no array, and `oid::untyped` if we don't know the type.
std::optional<oid> element_of(oid array) noexcept;

/// Writes a one-dimensional array in the format of its elements.
class array_writer {
 public:
  array_writer(byte_buffer& out, oid element_type, format element_format, std::size_t size);

  /// Where the next element goes.
  byte_buffer& element() noexcept { return element_; }
  void end_element(bool present);
  void finish();

 private:
  byte_buffer* out_;
  format format_;
  bool first_ = true;
  byte_buffer element_;
};

/// Splits the text of a one-dimensional array.
class array_reader {
 public:
  explicit array_reader(const cell& in);

  /// The cell is valid until the next call.
  std::optional<cell> next();

 private:
  std::string_view take_quoted();

  std::string_view rest_;
  oid element_type_;
  std::string unquoted_;
};

template <class T>
concept octet = any_of<T, std::byte, unsigned char>;

template <class T>
concept writable_element = writable<T> && !codec<T>::is_array;

template <class T>
concept readable_element = readable<T> && !codec<T>::is_array && !codec<T>::borrows;

void write_bytes(byte_buffer& out, std::span<const std::byte> bytes);
// Compiled in the library. GCC and Clang would mangle a constraint differently.
template <class T>
std::vector<T> read_bytes(const cell& in);

template <class Range, class T>
struct sequence_codec {};

template <class Range, octet T>
struct sequence_codec<Range, T> : codec_base<oid::bytea, format::binary> {
  static std::string name() { return name_of<Range>(); }
  static void write(byte_buffer& out, const Range& value) {
    write_bytes(out, std::as_bytes(std::span{value}));
  }
  static bool accepts(oid type) noexcept { return is_one_of<oid::bytea>(type); }
  static std::vector<T> read(const cell& in) { return read_bytes<T>(in); }
};

template <class Range, class T>
  requires(!octet<T> && (writable_element<T> || readable_element<T>))
struct sequence_codec<Range, T> : codec_base<array_of(codec<T>::sent_type), codec<T>::sent_format> {
  static constexpr bool is_array = true;

  static std::string name() {
    const std::string kind = std::same_as<Range, std::vector<T>> ? "std::vector<" : "a range of <";
    return kind + codec<T>::name() + ">";
  }

  static void write(byte_buffer& out, const Range& values)
    requires writable_element<T>
  {
    array_writer writer{out, codec<T>::sent_type, codec<T>::sent_format, values.size()};
    for (const auto& value : values) writer.end_element(write_value<T>(writer.element(), value));
    writer.finish();
  }

  static bool accepts(oid type) noexcept {
    const std::optional<oid> element = element_of(type);
    return element && codec<T>::accepts(*element);
  }

  static std::vector<T> read(const cell& in)
    requires readable_element<T>
  {
    std::vector<T> values;
    array_reader reader{in};
    while (const std::optional<cell> next = reader.next()) values.push_back(read_value<T>(*next));
    return values;
  }
};

// Only vectors are `readable`, since `read` returns one.
template <class T>
struct codec<std::vector<T>> : sequence_codec<std::vector<T>, T> {};

template <class T, std::size_t N>
struct codec<std::span<T, N>> : sequence_codec<std::span<T, N>, std::remove_cv_t<T>> {};

template <class T, std::size_t N>
struct codec<std::array<T, N>> : sequence_codec<std::array<T, N>, std::remove_cv_t<T>> {};

}  // namespace copool::detail
