#include "cost/meters.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <future>
#include <system_error>
#include <thread>

namespace {

thread_local std::uint64_t allocations = 0;
std::atomic<std::uint64_t> system_calls{0};

// From now on the kernel holds each system call of this thread until the descriptor lets it pass.
int report_system_calls() {
  sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
  sock_fprog program{.len = 1, .filter = &notify};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const long listener =
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
  if (listener < 0) throw std::system_error{errno, std::generic_category(), "seccomp"};
  return static_cast<int>(listener);
}

// Until the thread has ended.
void count_system_calls(int listener) {
  for (pollfd next{listener, POLLIN, 0}; ::poll(&next, 1, -1) == 1 && next.revents == POLLIN;) {
    seccomp_notif call{};
    if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    ++system_calls;
    seccomp_notif_resp verdict{
        .id = call.id, .val = 0, .error = 0, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &verdict);
  }
  ::close(listener);
}

}  // namespace

// operator new and Asio both end up in one of these.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace cost {

void run_metered(const std::function<void()>& work) {
  std::atomic<int> listener{-1};
  std::future<void> done = std::async(std::launch::async, [&] {
    listener = report_system_calls();
    work();
  });
  // The thread can't signal: that would be a system call, which nobody answers yet.
  while (listener < 0 && done.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
  }
  if (listener >= 0) count_system_calls(listener);
  done.get();
}

reading read_meters() { return {.allocations = allocations, .system_calls = system_calls}; }

}  // namespace cost
