#include <copool/detail/scalar_codecs.hpp>
#include <copool/error.hpp>
#include <copool/types.hpp>

#include "formats.hpp"
#include "printing.hpp"

namespace copool {
namespace detail {

void write_text(byte_buffer& out, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) fail(fault::has_nul);
  out.append(text);
}

bool codec<std::string_view>::accepts(oid type) noexcept {
  return is_one_of<oid::text, oid::varchar, oid::bpchar, oid::name, oid::json, oid::jsonb>(type) ||
         !reads_in_binary(static_cast<Oid>(type));
}

std::string_view codec<std::string_view>::read(const cell& in) {
  if (in.type != oid::jsonb || !in.binary) return in.bytes();
  constexpr char jsonb_version = 1;
  if (!in.bytes().starts_with(jsonb_version)) fail(fault::malformed);
  return in.bytes().substr(1);
}

std::string cell_text(const cell& in) {
  switch (in.type) {
    case oid::boolean:
      return codec<bool>::read(in) ? "t" : "f";
    case oid::int2:
    case oid::int4:
    case oid::int8:
    case oid::object_id:
      return std::to_string(codec<std::int64_t>::read(in));
    case oid::float4:
    case oid::float8:
      return float_text(in);
    case oid::numeric:
      return numeric_text(in);
    case oid::bytea:
      return bytea_text(in);
    case oid::uuid:
      return codec<uuid>::read(in).to_string();
    case oid::date:
      return date_text(in);
    case oid::timestamp:
    case oid::timestamptz:
      return timestamp_text(in);
    case oid::time:
      return time_text(in);
    case oid::interval:
      return interval_text(in);
    default:
      return std::string{codec<std::string_view>::read(in)};
  }
}

}  // namespace detail

std::string quote_identifier(std::string_view name) {
  constexpr std::size_t max_bytes = 63;
  if (name.empty()) throw error{errc::bad_argument, "an identifier can't be empty"};
  if (name.find('\0') != std::string_view::npos) {
    throw error{errc::bad_argument, "an identifier can't hold a NUL character"};
  }
  if (name.size() > max_bytes) {
    throw error{errc::bad_argument, "an identifier has at most 63 bytes, and this one has " +
                                        std::to_string(name.size())};
  }
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace copool
