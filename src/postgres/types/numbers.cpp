// bool, integers and floats.

#include <copool/detail/big_endian.hpp>
#include <copool/detail/scalar_codecs.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "printing.hpp"
#include "scanner.hpp"

namespace copool::detail {
namespace {

/// An integer, or a `numeric` with nothing but zeros after its point.
template <class T>
T parse_whole(std::string_view text) {
  if (text == "NaN" || text.ends_with("Infinity")) fail(fault::not_finite);
  if (const std::size_t point = text.find('.'); point != std::string_view::npos) {
    if (text.find_first_not_of('0', point + 1) != std::string_view::npos) fail(fault::fraction);
    text = text.substr(0, point);
  }
  if (std::is_unsigned_v<T> && text.starts_with('-')) fail(fault::out_of_range);
  return parse<T>(text);
}

template <class T>
T round_float(double value) {
  const auto rounded = static_cast<T>(value);
  if (std::isinf(rounded) != std::isinf(value) || (rounded == 0) != (value == 0)) {
    fail(fault::out_of_range);
  }
  return rounded;
}

template <class T>
T exact_float(std::int64_t value) {
  const auto converted = static_cast<T>(value);
  if (converted >= T{0x1p63} || static_cast<std::int64_t>(converted) != value) fail(fault::inexact);
  return converted;
}

/// The shortest text that reads back exactly, laid out as the server does.
template <class T>
std::string print_float(T value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  const auto print = [value](std::chars_format style) {
    std::array<char, 32> text{};
    return std::string{text.data(),
                       std::to_chars(text.data(), text.data() + text.size(), value, style).ptr};
  };
  std::string scientific = print(std::chars_format::scientific);
  scanner tail{std::string_view{scientific}.substr(scientific.find('e') + 1)};
  const int sign = tail.sign();
  const std::int64_t exponent = sign * tail.number(2, 3);
  if (exponent < -4 || exponent >= std::numeric_limits<T>::digits10) return scientific;
  return print(std::chars_format::fixed);
}

}  // namespace

bool parse_bool(const cell& in) {
  if (in.bytes() != "t" && in.bytes() != "f") fail(fault::malformed);
  return in.bytes() == "t";
}

void write_integer(byte_buffer& out, std::int64_t value, oid type) {
  if (type == oid::int2) {
    put(out, static_cast<std::int16_t>(value));
  } else if (type == oid::int4) {
    put(out, static_cast<std::int32_t>(value));
  } else {
    put(out, value);
  }
}

template <class T>
T read_decimal(const cell& in) {
  return in.binary ? parse_whole<T>(numeric_text(in)) : parse_whole<T>(in.bytes());
}

template std::int64_t read_decimal(const cell& in);
template std::uint64_t read_decimal(const cell& in);

std::string integer_name(bool is_signed, std::size_t bytes) {
  return (is_signed ? "std::int" : "std::uint") + std::to_string(bytes * 8) + "_t";
}

template <class T>
T convert_to_float(const cell& in) {
  if (in.type == codec<T>::sent_type) return parse<T>(in.bytes());
  switch (in.type) {
    case oid::float4:
      return codec<float>::read(in);
    case oid::float8:
      return round_float<T>(codec<double>::read(in));
    case oid::numeric:
    case oid::untyped:
      return parse<T>(numeric_text(in));
    default:
      return exact_float<T>(codec<std::int64_t>::read(in));
  }
}

template float convert_to_float(const cell& in);
template double convert_to_float(const cell& in);

// Text is printed afresh too, since the server's digits are not always the shortest.
std::string float_text(const cell& in) {
  return in.type == oid::float4 ? print_float(codec<float>::read(in))
                                : print_float(codec<double>::read(in));
}

}  // namespace copool::detail
