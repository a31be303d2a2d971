#include <copool/detail/codec.hpp>
#include <copool/detail/wire.hpp>

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

// The server hangs up on a message of 1 GiB. The rest is room for the message's other fields.
constexpr std::size_t max_bytes = (std::size_t{1} << 30U) - (std::size_t{1} << 20U);

}  // namespace

const char* misfit::what() const noexcept {
  switch (why_) {
    case fault::null:
      return "it is or holds a NULL, which needs a std::optional";
    case fault::wrong_type:
      return "the types don't match";
    case fault::out_of_range:
      return "the value is out of range";
    case fault::fraction:
      return "the value has a fraction that would be lost";
    case fault::inexact:
      return "the value would be rounded";
    case fault::not_finite:
      return "the value is not finite";
    case fault::has_months:
      return "months have no fixed length, so use copool::interval";
    case fault::malformed:
      return "the value is not in the expected format (was DateStyle or IntervalStyle changed?)";
    case fault::dimensions:
      return "the array has more than one dimension";
    case fault::no_label:
      return "the value is not among the enum's labels";
    case fault::refused:
      return "from_sql refused the value";
    case fault::has_nul:
      return "text can't hold a NUL character";
    case fault::too_large:
      return "a statement's arguments must total less than 1 GB";
    case fault::too_many:
      return "a statement takes at most 65535 arguments";
  }
  return "unknown fault";
}

void fail(fault why) { throw misfit{why}; }

// GCC writes "... [with T = name; std::string = ...]", and Clang "... [T = name]".
std::string name_in_signature(std::string_view signature) {
  constexpr std::string_view marker = "T = ";
  const std::size_t found = signature.find(marker);
  if (found == std::string_view::npos) return std::string{signature};
  signature.remove_prefix(found + marker.size());
  return std::string{signature.substr(0, std::min(signature.find(';'), signature.rfind(']')))};
}

byte_buffer::byte_buffer(byte_buffer&& other) noexcept
    : large_{std::move(other.large_)}, size_{std::exchange(other.size_, 0)}, small_{other.small_} {}

byte_buffer& byte_buffer::operator=(byte_buffer&& other) noexcept {
  large_ = std::exchange(other.large_, {});
  size_ = std::exchange(other.size_, 0);
  small_ = other.small_;
  return *this;
}

void byte_buffer::append(std::string_view bytes) {
  const std::size_t size = size_ + bytes.size();
  if (large_.empty() && size <= small_.size()) {
    std::ranges::copy(bytes, small_.data() + size_);
  } else {
    if (size > max_bytes) fail(fault::too_large);
    // With some to spare, or the byte that ends a huge value would copy it all again.
    if (size > large_.capacity()) large_.reserve(std::max(size + small_.size(), 2 * large_.size()));
    if (large_.empty()) large_.assign(small_.data(), small_.data() + size_);
    large_.insert(large_.end(), bytes.begin(), bytes.end());
  }
  size_ = static_cast<std::uint32_t>(size);
}

void byte_buffer::truncate(std::size_t size) {
  if (!large_.empty()) large_.resize(size);
  size_ = static_cast<std::uint32_t>(size);
}

}  // namespace copool::detail
