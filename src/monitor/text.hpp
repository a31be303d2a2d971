#pragma once

#include "common/text.hpp"

namespace copool::monitoring {

using wording::counted;
using wording::in_quotes;
using wording::in_words;
using wording::readable;

// As readable(), but every byte beyond ASCII becomes \xNN too.
[[nodiscard]] inline std::string in_ascii(std::string_view text) {
  std::string shown;
  // No such byte is valid UTF-8 on its own.
  for (const char each : readable(text)) {
    shown += static_cast<unsigned char>(each) < 0x80 ? std::string{each} : readable({&each, 1});
  }
  return shown;
}

}  // namespace copool::monitoring
