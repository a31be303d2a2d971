#pragma once

#include "core/fake_base.hpp"
#include "scheduler.hpp"

#include <array>

namespace explorer {

// A thread gets its lane when it first waits. Doing that once keeps runs independent of each other.
inline const std::array<locals, 3>& threads_with_lanes() {
  const auto wait_once = [] {
    namespace fakes = copool::detail::fakes;
    fakes::fake_base base{fakes::sized(1)};
    base.lends.close();
    base.ask();
  };
  static const std::array made{locals_after(wait_once), locals_after(wait_once),
                               locals_after(wait_once)};
  return made;
}

}  // namespace explorer
