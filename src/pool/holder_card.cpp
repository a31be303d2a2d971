#include "pool/holder_card.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

namespace copool::detail {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

void store(std::span<std::atomic<std::uint64_t>> words, std::string_view text) noexcept {
  std::size_t index = 0;
  for (; text.size() >= word_size; text.remove_prefix(word_size)) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data(), word_size);
    words[index++].store(word, std::memory_order_release);
  }
  if (text.empty()) return;
  std::uint64_t rest = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t place = std::endian::native == std::endian::little ? i : word_size - 1 - i;
    rest |= std::uint64_t{static_cast<unsigned char>(text[i])} << (8 * place);
  }
  words[index].store(rest, std::memory_order_release);
}

std::string load(std::span<const std::atomic<std::uint64_t>> words, std::size_t size) {
  std::string text;
  for (std::size_t index = 0; text.size() < size; ++index) {
    const auto bytes =
        std::bit_cast<std::array<char, word_size>>(words[index].load(std::memory_order_acquire));
    text.append(bytes.data(), std::min(word_size, size - text.size()));
  }
  return text;
}

}  // namespace

std::string_view holder_card::shorten(std::string_view text) noexcept {
  if (text.size() <= longest_text) return text;
  std::size_t size = longest_text;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  return text.substr(0, size);
}

std::string holder_card::default_label(std::source_location caller) {
  return caller.file_name() + (':' + std::to_string(caller.line()));
}

void holder_card::write(std::source_location caller, std::string_view label,
                        std::string_view session) noexcept {
  label = shorten(label);
  session = shorten(session);
  const std::uint32_t version = version_.load(std::memory_order_relaxed);
  version_.store(version + 1, std::memory_order_relaxed);
  caller_.store(caller, std::memory_order_relaxed);
  store(label_, label);
  store(session_, session);
  sizes_.store(static_cast<std::uint32_t>(label.size() | (session.size() << 16U)),
               std::memory_order_release);
  version_.store(version + 2, std::memory_order_release);
}

// A sequence lock. Acquiring any word of a newer text makes its odd version visible too.
holder_card::content holder_card::read() const {
  // A writer that was preempted must not hold the reader up.
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint32_t version = version_.load(std::memory_order_acquire);
    const std::uint32_t sizes = sizes_.load(std::memory_order_acquire);
    const std::source_location caller = caller_.load(std::memory_order_relaxed);
    content seen{.label = load(label_, sizes & 0xFFFFU), .session = load(session_, sizes >> 16U)};
    if (version % 2 != 0 || version != version_.load(std::memory_order_relaxed)) continue;
    if (seen.label.empty()) seen.label = default_label(caller);
    return seen;
  }
  return {};
}

}  // namespace copool::detail
