#pragma once

#include "common/descriptor.hpp"

namespace copool::detail {

// Takes over the result of a call that makes a descriptor, or throws its std::system_error.
[[nodiscard]] descriptor checked_descriptor(int made, const char* call);

// A descriptor that is readable from raise() until lower().
class flag_descriptor {
 public:
  flag_descriptor();

  [[nodiscard]] int get() const noexcept { return event_.get(); }
  void raise() const noexcept;
  void lower() const noexcept;

 private:
  descriptor event_;
};

}  // namespace copool::detail
