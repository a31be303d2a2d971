#include <copool/detail/big_endian.hpp>
#include <copool/detail/scalar_codecs.hpp>
#include <copool/error.hpp>
#include <copool/numeric.hpp>

#include <algorithm>
#include <cstdint>

#include "printing.hpp"
#include "scanner.hpp"

namespace copool {
namespace detail {
namespace {

constexpr std::int64_t max_whole_digits = 131072;
constexpr std::int64_t max_scale = 16383;

enum class numeric_sign : std::uint16_t {
  positive = 0x0000,
  negative = 0x4000,
  nan = 0xC000,
  infinity = 0xD000,
  minus_infinity = 0xF000,
};

/// The text that the server would print for this input.
std::string canonical(std::string_view text) {
  if (text == "NaN" || text == "Infinity" || text == "-Infinity") return std::string{text};
  scanner in{text};
  const bool negative = in.sign() < 0;
  std::string digits{in.digits()};
  const std::string_view fraction = in.accept(".") ? in.digits() : std::string_view{};
  digits += fraction;
  if (digits.empty()) fail(fault::malformed);
  std::int64_t scale = std::ssize(fraction);
  if (in.accept("e") || in.accept("E")) {
    const int sign = in.sign();
    scale -= sign * in.number(1, 9);
  }
  in.expect_end();

  digits.erase(0, digits.find_first_not_of('0'));
  const bool zero = digits.empty();
  if (zero) scale = std::max<std::int64_t>(scale, 0);
  const std::int64_t whole_digits = std::ssize(digits) - scale;
  if (scale > max_scale || whole_digits > max_whole_digits) fail(fault::out_of_range);
  if (whole_digits < 1) digits.insert(0, static_cast<std::size_t>(1 - whole_digits), '0');
  if (scale < 0) digits.append(static_cast<std::size_t>(-scale), '0');
  if (scale > 0) digits.insert(digits.end() - scale, '.');
  if (negative && !zero) digits.insert(0, 1, '-');
  return digits;
}

std::string checked_canonical(std::string_view text) {
  try {
    return canonical(text);
  } catch (const misfit&) {
    throw error{errc::bad_argument, "the text is not a number that a numeric can hold"};
  }
}

std::string_view without_trailing_zeros(std::string_view text) noexcept {
  if (text.find('.') == std::string_view::npos) return text;
  text.remove_suffix(text.size() - text.find_last_not_of('0') - 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return text;
}

}  // namespace

// The binary form holds groups of four digits, the first worth 10000 to the power of `weight`.
// Groups of zeros at either end are left out.
std::string numeric_text(const cell& in) {
  std::string_view bytes = in.bytes();
  if (!in.binary) return std::string{bytes};
  const int groups = take<std::uint16_t>(bytes);
  const int weight = take<std::int16_t>(bytes);
  const auto sign = take<numeric_sign>(bytes);
  const std::size_t scale = take<std::uint16_t>(bytes);
  if (sign == numeric_sign::nan) return "NaN";
  if (sign == numeric_sign::infinity) return "Infinity";
  if (sign == numeric_sign::minus_infinity) return "-Infinity";

  const auto group = [&](int power) -> std::int64_t {
    const int index = weight - power;
    if (index < 0 || index >= groups) return 0;
    return get<std::uint16_t>(bytes.substr(2 * static_cast<std::size_t>(index), 2));
  };
  if (std::ssize(bytes) != std::int64_t{2} * groups) fail(fault::malformed);
  std::string text = sign == numeric_sign::negative ? "-" : "";
  const int top = std::max(weight, 0);
  for (int power = top; power >= 0; --power)
    append_padded(text, group(power), power == top ? 1 : 4);
  if (scale == 0) return text;
  text += '.';
  const std::size_t size = text.size() + scale;
  for (int power = -1; text.size() < size; --power) append_padded(text, group(power), 4);
  text.resize(size);
  return text;
}

numeric codec<numeric>::read(const cell& in) {
  numeric value;
  value.text_ = codec<std::string>::read(in);
  if (in.type != oid::numeric) value.text_ = canonical(value.text_);
  return value;
}

}  // namespace detail

numeric::numeric(std::string_view text) : text_{detail::checked_canonical(text)} {}

bool operator==(const numeric& left, const numeric& right) noexcept {
  return detail::without_trailing_zeros(left.text_) == detail::without_trailing_zeros(right.text_);
}

}  // namespace copool
