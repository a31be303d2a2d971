#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

namespace copool::detail {

// Who holds a connection. The holder writes it without a lock or an allocation, and anyone may
// read it, to name the holder in a time-out or an event.
class holder_card {
 public:
  static constexpr std::size_t longest_text = 512;

  struct content {
    std::string label;
    std::string session;
  };

  // The first `longest_text` bytes, and no part of a character.
  [[nodiscard]] static std::string_view shorten(std::string_view text) noexcept;

  [[nodiscard]] static std::string default_label(std::source_location caller);

  void write(std::source_location caller) noexcept {
    caller_.store(caller, std::memory_order_relaxed);
    // Release: pairs with read(), as do all the stores here; see there.
    sizes_.store(0, std::memory_order_release);
  }
  void write(std::source_location caller, std::string_view label,
             std::string_view session) noexcept;

  // While the holder changes, it gives the old or the new one's text, never a mixture.
  [[nodiscard]] content read() const;

 private:
  using text = std::array<std::atomic<std::uint64_t>, longest_text / 8>;

  std::atomic<std::source_location> caller_{};
  std::atomic<std::uint32_t> sizes_{0};    // The label's, then the session's in the high half.
  std::atomic<std::uint32_t> version_{0};  // Odd while text is written.
  text label_{};
  text session_{};
};

}  // namespace copool::detail
