#pragma once

#include <copool/detail/wire.hpp>

#include <concepts>
#include <string>
#include <string_view>

namespace copool::detail {

/// How `T` crosses the wire. A specialization has the constants of `codec_base`, `name()`, and
/// - to be sent: `write(byte_buffer&, value)`; if nullable, it returns false for NULL;
/// - to be read: `accepts(oid)`, and `read(cell)` for a cell of an accepted type, which is NULL
///   only if the codec is nullable.
template <class T>
struct codec {};

template <oid Type, format Format>
struct codec_base {
  static constexpr oid sent_type = Type;
  static constexpr format sent_format = Format;
  static constexpr bool nullable = false;
  static constexpr bool is_array = false;
  /// Whether a value read points into the result.
  static constexpr bool borrows = false;
};

template <class T>
concept writable = requires(byte_buffer& out, const T& value) { codec<T>::write(out, value); };

template <class T>
concept readable = requires(const cell& in) {
  { codec<T>::read(in) } -> std::same_as<T>;
};

/// Returns false for NULL.
template <writable T>
bool write_value(byte_buffer& out, const T& value) {
  if constexpr (codec<T>::nullable) {
    return codec<T>::write(out, value);
  } else {
    codec<T>::write(out, value);
    return true;
  }
}

template <readable T>
[[gnu::always_inline]] inline T read_value(const cell& in) {
  if (!codec<T>::nullable && in.is_null()) fail(fault::null);
  return codec<T>::read(in);
}

/// An element of an array that we don't know, such as one of a domain, may be of any type: its
/// text has to decide.
template <oid... Types>
constexpr bool is_one_of(oid type) noexcept {
  return ((type == Types) || ...) || type == oid::untyped;
}

std::string name_in_signature(std::string_view signature);

template <class T>
std::string name_of() {
  return name_in_signature(static_cast<const char*>(__PRETTY_FUNCTION__));
}

}  // namespace copool::detail
