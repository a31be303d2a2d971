#pragma once

#include <pthread.h>

#include <csignal>
#include <memory>
#include <thread>
#include <utility>

namespace copool::detail {

// Signals are the program's, so the thread inherits a mask that blocks them all.
template <class Body>
[[nodiscard]] std::jthread start_thread(const char* name, Body body) {
  sigset_t every{};
  sigset_t usual{};
  sigfillset(&every);
  pthread_sigmask(SIG_SETMASK, &every, &usual);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restored{&usual};
  std::jthread started{std::move(body)};
  pthread_setname_np(started.native_handle(), name);
  return started;
}

}  // namespace copool::detail
