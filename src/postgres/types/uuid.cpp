#include <copool/detail/scalar_codecs.hpp>
#include <copool/error.hpp>
#include <copool/uuid.hpp>

#include <bit>
#include <cstring>

#include "printing.hpp"
#include "scanner.hpp"

namespace copool {
namespace detail {
namespace {

constexpr std::size_t text_size = 36;
constexpr std::array<std::size_t, 4> dashes{8, 13, 18, 23};

using uuid_chars = std::array<char, sizeof(uuid::bytes_type)>;

uuid parse_uuid(std::string_view text) {
  if (text.size() != text_size) fail(fault::malformed);
  uuid::bytes_type bytes{};
  std::size_t position = 0;
  const auto* dash = dashes.begin();
  for (std::uint8_t& byte : bytes) {
    if (dash != dashes.end() && position == *dash) {
      if (text[position++] != '-') fail(fault::malformed);
      ++dash;
    }
    byte = parse<std::uint8_t>(text.substr(position, 2), 16);
    position += 2;
  }
  return uuid{bytes};
}

}  // namespace

void codec<uuid>::write(byte_buffer& out, const uuid& value) {
  const auto chars = std::bit_cast<uuid_chars>(value.bytes());
  out.append({chars.data(), chars.size()});
}

uuid codec<uuid>::read(const cell& in) {
  if (!in.binary) return parse_uuid(in.bytes());
  uuid::bytes_type bytes{};
  if (in.size != bytes.size()) fail(fault::malformed);
  std::memcpy(bytes.data(), in.data, bytes.size());
  return uuid{bytes};
}

}  // namespace detail

uuid::uuid(std::string_view text) {
  try {
    *this = detail::parse_uuid(text);
  } catch (const detail::misfit&) {
    throw error{errc::bad_argument, "the text is not a uuid in the 8-4-4-4-12 form"};
  }
}

std::string uuid::to_string() const {
  std::string text;
  text.reserve(detail::text_size);
  detail::append_hex(text, bytes_);
  for (const std::size_t dash : detail::dashes) text.insert(dash, 1, '-');
  return text;
}

}  // namespace copool

std::size_t std::hash<copool::uuid>::operator()(const copool::uuid& id) const noexcept {
  const auto chars = std::bit_cast<copool::detail::uuid_chars>(id.bytes());
  return std::hash<std::string_view>{}({chars.data(), chars.size()});
}
