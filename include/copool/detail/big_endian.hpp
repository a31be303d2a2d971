#pragma once

#include <copool/detail/wire.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

namespace copool::detail {

template <std::size_t Size>
using word =
    std::conditional_t<(Size <= 2), std::conditional_t<Size == 1, std::uint8_t, std::uint16_t>,
                       std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>;

/// Converts between this machine's byte order and the wire's, in either direction.
template <class Word>
Word swap_order(Word value) noexcept {
  if constexpr (std::endian::native == std::endian::big || sizeof(Word) == 1) {
    return value;
  } else if constexpr (sizeof(Word) == 2) {
    return __builtin_bswap16(value);
  } else if constexpr (sizeof(Word) == 4) {
    return __builtin_bswap32(value);
  } else {
    return __builtin_bswap64(value);
  }
}

template <class T>
void put(byte_buffer& out, T value) {
  const auto bytes =
      std::bit_cast<std::array<char, sizeof(T)>>(swap_order(std::bit_cast<word<sizeof(T)>>(value)));
  out.append({bytes.data(), bytes.size()});
}

/// `bytes` must be exactly one `T`.
template <class T>
T get(std::string_view bytes) {
  if (bytes.size() != sizeof(T)) fail(fault::malformed);
  word<sizeof(T)> raw = 0;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is checked above
  std::memcpy(&raw, bytes.data(), sizeof raw);
  return std::bit_cast<T>(swap_order(raw));
}

/// Removes a `T` from the front of `bytes`.
template <class T>
T take(std::string_view& bytes) {
  const T value = get<T>(bytes.substr(0, sizeof(T)));
  bytes.remove_prefix(sizeof(T));
  return value;
}

}  // namespace copool::detail
