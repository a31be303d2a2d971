#include "keeper/descriptors.hpp"

#include <sys/eventfd.h>

#include <cerrno>
#include <system_error>

namespace copool::detail {

descriptor checked_descriptor(int made, const char* call) {
  if (made < 0) throw std::system_error{errno, std::generic_category(), call};
  return descriptor{made};
}

flag_descriptor::flag_descriptor()
    : event_{checked_descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")} {}

void flag_descriptor::raise() const noexcept { ::eventfd_write(get(), 1); }

void flag_descriptor::lower() const noexcept {
  eventfd_t count = 0;
  ::eventfd_read(get(), &count);
}

}  // namespace copool::detail
