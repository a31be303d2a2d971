#pragma once

#include "postgres/descriptor.hpp"

#include <functional>
#include <thread>

namespace copool::detail {

// A named thread that takes no signals, since those are the program's.
[[nodiscard]] std::thread start_thread(const char* name, std::function<void()> body);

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
