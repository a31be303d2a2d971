#pragma once

#include <copool/inspector.hpp>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

namespace copool::detail {

struct known_label {
  std::string text;
  std::size_t number;  // At most label_figures::most_labels.
};

// Equal keys are one place in the source. It is only a pointer to a constant.
[[nodiscard]] inline std::uintptr_t key_of(std::source_location caller) noexcept {
  return std::bit_cast<std::uintptr_t>(caller);
}

// The labels that a pool tells apart. Any thread looks one up or adds it, without a lock.
//
// Entries are stored with release and loaded with acquire, which publishes them.
class label_table {
 public:
  label_table() = default;
  label_table(const label_table&) = delete;
  label_table& operator=(const label_table&) = delete;
  ~label_table();

  // The text, or the caller's place if that is empty.
  [[nodiscard]] const known_label& find(std::source_location caller, std::string_view text);

 private:
  struct site {
    std::uintptr_t key;
    const known_label& label;
  };

  [[nodiscard]] const known_label& find_text(std::string_view text);
  [[nodiscard]] const known_label& find_caller(std::source_location caller);

  std::array<std::atomic<const known_label*>, 512> by_text_{};
  std::array<std::atomic<const site*>, 1024> by_caller_{};  // Saves making a place's text.
  std::atomic<std::size_t> count_{0};
  const known_label others_{std::string{label_figures::other_labels}, label_figures::most_labels};
};

}  // namespace copool::detail
