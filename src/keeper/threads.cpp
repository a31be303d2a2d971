#include "keeper/threads.hpp"

#include <pthread.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace copool::detail {
namespace {

class signals_blocked {
 public:
  signals_blocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::thread start_thread(const char* name, std::function<void()> body) {
  const signals_blocked inherited;
  return std::thread{[name, run = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    run();
  }};
}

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
