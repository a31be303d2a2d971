#pragma once

#include <copool/detail/wire.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace copool::detail {

// The text of a cell of each type, the same from either format and under any session settings.
std::string float_text(const cell& in);
std::string numeric_text(const cell& in);
std::string bytea_text(const cell& in);
std::string date_text(const cell& in);
std::string timestamp_text(const cell& in);
std::string time_text(const cell& in);
std::string interval_text(const cell& in);

void append_hex(std::string& out, std::span<const std::uint8_t> bytes);

/// `value` must not be negative.
inline void append_padded(std::string& out, std::int64_t value, std::size_t width) {
  const std::string digits = std::to_string(value);
  if (digits.size() < width) out.append(width - digits.size(), '0');
  out += digits;
}

}  // namespace copool::detail
