#pragma once

#include <unistd.h>

#include <copool/monitor.hpp>
#include <string>

namespace demo {

/// The pool card as it is now, for standard output.
inline std::string card_of(const copool::monitor& monitor) {
  const bool is_terminal = ::isatty(STDOUT_FILENO) == 1;
  return to_card(monitor.snapshot(),
                 is_terminal ? copool::card_style::colour : copool::card_style::plain);
}

}  // namespace demo
