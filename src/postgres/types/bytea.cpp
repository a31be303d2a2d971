#include <copool/detail/array_codecs.hpp>

#include <cstdint>

#include "printing.hpp"
#include "scanner.hpp"

namespace copool::detail {
namespace {

template <octet T>
std::vector<T> parse_hex(std::string_view text) {
  if (text.size() % 2 != 0) fail(fault::malformed);
  std::vector<T> bytes(text.size() / 2);
  for (T& byte : bytes) {
    byte = T{parse<std::uint8_t>(text.substr(0, 2), 16)};
    text.remove_prefix(2);
  }
  return bytes;
}

/// The output of `bytea_output = escape`.
template <octet T>
std::vector<T> parse_escaped(std::string_view text) {
  std::vector<T> bytes;
  bytes.reserve(text.size());
  while (!text.empty()) {
    if (text.front() != '\\' || text.starts_with(R"(\\)")) {
      bytes.push_back(static_cast<T>(text.front()));
      text.remove_prefix(text.front() == '\\' ? 2 : 1);
    } else {
      if (text.size() < 4) fail(fault::malformed);
      bytes.push_back(T{parse<std::uint8_t>(text.substr(1, 3), 8)});
      text.remove_prefix(4);
    }
  }
  return bytes;
}

}  // namespace

void write_bytes(byte_buffer& out, std::span<const std::byte> bytes) {
  out.append({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

template <class T>
std::vector<T> read_bytes(const cell& in) {
  const std::string_view text = in.bytes();
  if (in.binary) {
    const std::span bytes{reinterpret_cast<const T*>(in.data), in.size};
    return {bytes.begin(), bytes.end()};
  }
  return text.starts_with("\\x") ? parse_hex<T>(text.substr(2)) : parse_escaped<T>(text);
}

template std::vector<std::byte> read_bytes(const cell& in);
template std::vector<unsigned char> read_bytes(const cell& in);

void append_hex(std::string& out, std::span<const std::uint8_t> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  out.reserve(out.size() + (2 * bytes.size()));
  for (const std::size_t byte : bytes) {
    out += digits[byte / 16];
    out += digits[byte % 16];
  }
}

std::string bytea_text(const cell& in) {
  std::string text = "\\x";
  append_hex(text, read_bytes<std::uint8_t>(in));
  return text;
}

}  // namespace copool::detail
