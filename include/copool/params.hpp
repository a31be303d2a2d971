#pragma once

#include <copool/detail/codecs.hpp>
#include <copool/error.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

namespace copool {

class params;

namespace detail {

class wire_arguments;

/// A codec with its C++ type erased, so that the bookkeeping around it is compiled once.
struct argument_codec {
  oid sent_type;
  format sent_format;
  bool is_array;
  name_function name;
  bool (*write)(byte_buffer& out, const void* value);
};

template <writable T>
inline constexpr argument_codec argument_codec_of{
    codec<T>::sent_type, codec<T>::sent_format, codec<T>::is_array, &codec<T>::name,
    [](byte_buffer& out, const void* value) {
      return write_value<T>(out, *static_cast<const T*>(value));
    }};

}  // namespace detail

/// A type that can be sent for `$n`: one listed in docs/types.md, one with a `conversion`, or
/// `params`, which stands for all its values.
template <class T>
concept argument =
    std::same_as<std::remove_cvref_t<T>, params> || detail::writable<std::remove_cvref_t<T>>;

/// A list of arguments, for statements built at run time. It encodes each value at once and
/// keeps no reference to it. A few small arguments need no allocation.
///
/// A value that can't be sent doesn't throw here: the statement given the list fails with
/// `errc::bad_argument`. Exceptions from a `conversion` pass through, and add nothing.
class params {
 public:
  params() = default;

  template <argument... Args>
  explicit params(const Args&... values) {
    (add(values), ...);
  }

  params(const params&) = default;
  params& operator=(const params&) = default;
  /// Leaves `other` empty.
  params(params&& other) noexcept;
  params& operator=(params&& other) noexcept;
  ~params() = default;

  /// Appends one value. Its placeholder is `$n`, where n is `size()` afterwards.
  template <detail::writable T>
  params& add(const T& value) {
    add_erased(detail::argument_codec_of<T>, static_cast<const void*>(std::addressof(value)));
    return *this;
  }

  /// Appends all the values of `others`.
  params& add(const params& others);

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  /// Why the first bad argument can't be sent, or null if all can.
  [[nodiscard]] const error* failure() const noexcept;

 private:
  friend detail::wire_arguments;
  struct rejection;

  void add_erased(const detail::argument_codec& codec, const void* value);
  void encode(const detail::argument_codec& codec, const void* value);
  /// Only the first call counts.
  void reject(std::size_t number, const std::string& reason);

  detail::byte_buffer bytes_;
  std::size_t size_ = 0;
  std::shared_ptr<const rejection> rejection_;
};

}  // namespace copool
