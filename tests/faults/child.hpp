#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <exception>
#include <functional>

namespace faults {

// Runs it in a forked child, and gives the child's wait status: 0 if it returned true.
inline int status_of_child(const std::function<bool()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    try {
      ::_exit(work() ? 0 : 1);
    } catch (const std::exception& failure) {
      static_cast<void>(std::fprintf(stderr, "in the child: %s\n", failure.what()));
      ::_exit(2);
    }
  }
  int status = -1;
  if (child > 0) ::waitpid(child, &status, 0);
  return status;
}

}  // namespace faults
