#include <copool/params.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "catalog.hpp"
#include "wire_arguments.hpp"

namespace copool {
namespace {

constexpr std::size_t max_arguments = 65'535;
constexpr std::int32_t null_length = -1;
constexpr Oid text_array = 1009;

/// Each argument is stored as this, then its bytes, then the NUL that libpq wants after text.
struct [[gnu::packed]] prefix {
  detail::oid type;
  std::int32_t length;
  detail::format format;
  bool is_array;
};

}  // namespace

/// The parts are kept because splicing gives the argument another number.
struct params::rejection {
  rejection(std::size_t at, std::string why)
      : number{at},
        reason{std::move(why)},
        report{errc::bad_argument, "can't send argument $" + std::to_string(number) + reason} {}

  std::size_t number;
  std::string reason;
  error report;
};

params::params(params&& other) noexcept
    : bytes_{std::move(other.bytes_)},
      size_{std::exchange(other.size_, 0)},
      rejection_{std::move(other.rejection_)} {}

params& params::operator=(params&& other) noexcept {
  bytes_ = std::move(other.bytes_);
  size_ = std::exchange(other.size_, 0);
  rejection_ = std::move(other.rejection_);
  return *this;
}

const error* params::failure() const noexcept { return rejection_ ? &rejection_->report : nullptr; }

void params::add_erased(const detail::argument_codec& codec, const void* value) {
  const std::size_t start = bytes_.size();
  try {
    if (size_ == max_arguments) detail::fail(detail::fault::too_many);
    if (!rejection_) encode(codec, value);
  } catch (const detail::misfit& why) {
    reject(size_ + 1,
           " (" + codec.name() + ") as " + detail::type_name(codec.sent_type) + ": " + why.what());
  } catch (...) {
    bytes_.truncate(start);
    throw;
  }
  ++size_;
}

void params::encode(const detail::argument_codec& codec, const void* value) {
  constexpr std::array<char, sizeof(prefix)> zeros{};
  const std::size_t start = bytes_.size();
  bytes_.append({zeros.data(), zeros.size()});
  const bool present = codec.write(bytes_, value);
  const auto length = static_cast<std::int32_t>(bytes_.size() - start - sizeof(prefix));
  bytes_.append({zeros.data(), 1});
  const prefix head{codec.sent_type, present ? length : null_length, codec.sent_format,
                    codec.is_array};
  std::memcpy(bytes_.data() + start, &head, sizeof head);
}

params& params::add(const params& others) {
  if (others.rejection_) reject(size_ + others.rejection_->number, others.rejection_->reason);
  try {
    if (size_ + others.size_ > max_arguments) detail::fail(detail::fault::too_many);
    // Appending may move the bytes, so a list added to itself needs a copy.
    if (&others == this) {
      bytes_.append(std::string{bytes_.view()});
    } else {
      bytes_.append(others.bytes_.view());
    }
  } catch (const detail::misfit& why) {
    reject(size_ + 1, std::string{" onwards (copool::params): "} + why.what());
  }
  size_ += others.size_;
  return *this;
}

void params::reject(std::size_t number, const std::string& reason) {
  if (!rejection_) rejection_ = std::make_shared<const rejection>(number, reason);
}

void detail::wire_arguments::load(const params& arguments) {
  const std::size_t count = arguments.failure() == nullptr ? arguments.size() : 0;
  types_.resize(count);
  values_.resize(count);
  lengths_.resize(count);
  formats_.resize(count);
  text_types_.resize(count);
  const char* next = arguments.bytes_.view().data();
  for (std::size_t i = 0; i < count; ++i) {
    prefix head{};
    std::memcpy(&head, next, sizeof head);
    next += sizeof head;
    const bool present = head.length != null_length;
    types_[i] = static_cast<Oid>(head.type);
    values_[i] = present ? next : nullptr;
    lengths_[i] = present ? head.length : 0;
    formats_[i] = static_cast<int>(head.format);
    text_types_[i] = head.is_array ? text_array : static_cast<Oid>(oid::text);
    next += lengths_[i] + 1;
  }
}

std::size_t detail::wire_arguments::add_text_twin(std::size_t index) {
  if (types_.size() == max_arguments) return index + 1;
  types_.push_back(text_types_[index]);
  values_.push_back(values_[index]);
  lengths_.push_back(lengths_[index]);
  formats_.push_back(formats_[index]);
  return types_.size();
}

}  // namespace copool
