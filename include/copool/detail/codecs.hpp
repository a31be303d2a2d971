#pragma once

// Every codec: the built-in ones, and here those that wrap another.

#include <copool/detail/array_codecs.hpp>
#include <copool/detail/codec.hpp>
#include <copool/detail/scalar_codecs.hpp>
#include <copool/detail/time_codecs.hpp>
#include <copool/types.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace copool::detail {

/// Takes the constants and the accepted types from the codec of `Inner`.
template <class Inner>
struct wrapper_codec : codec_base<codec<Inner>::sent_type, codec<Inner>::sent_format> {
  static constexpr bool nullable = codec<Inner>::nullable;
  static constexpr bool is_array = codec<Inner>::is_array;
  static constexpr bool borrows = codec<Inner>::borrows;

  static bool accepts(oid type) noexcept { return codec<Inner>::accepts(type); }
};

template <class T>
  requires writable<T> || readable<T>
struct codec<std::optional<T>> : wrapper_codec<T> {
  static constexpr bool nullable = true;

  static std::string name() { return "std::optional<" + codec<T>::name() + ">"; }

  static bool write(byte_buffer& out, const std::optional<T>& value)
    requires writable<T>
  {
    return value && write_value(out, *value);
  }

  static std::optional<T> read(const cell& in)
    requires readable<T>
  {
    if (in.is_null()) return std::nullopt;
    return codec<T>::read(in);
  }
};

template <class T>
  requires requires { typename conversion<T>::sql_type; }
struct codec<T> : wrapper_codec<typename conversion<T>::sql_type> {
  using sql_type = typename conversion<T>::sql_type;

  static std::string name() { return name_of<T>(); }

  static bool write(byte_buffer& out, const T& value)
    requires writable<sql_type> && requires { conversion<T>::to_sql(value); }
  {
    return write_value<sql_type>(out, conversion<T>::to_sql(value));
  }

  static T read(const cell& in)
    requires readable<sql_type> && requires { conversion<T>::from_sql(std::declval<sql_type>()); }
  {
    std::optional<T> value = conversion<T>::from_sql(codec<sql_type>::read(in));
    if (!value) fail(fault::refused);
    return *std::move(value);
  }
};

template <class T>
  requires std::is_enum_v<T> && requires { conversion<T>::labels; }
struct codec<T> : wrapper_codec<std::string_view> {
  static constexpr bool borrows = false;

  static std::string name() { return name_of<T>(); }

  static void write(byte_buffer& out, T value) {
    for (const auto& [candidate, label] : conversion<T>::labels) {
      if (candidate != value) continue;
      write_text(out, label);
      return;
    }
    fail(fault::no_label);
  }

  static T read(const cell& in) {
    const std::string_view text = codec<std::string_view>::read(in);
    for (const auto& [value, label] : conversion<T>::labels) {
      if (text == label) return value;
    }
    fail(fault::no_label);
  }
};

}  // namespace copool::detail
