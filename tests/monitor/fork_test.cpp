#include "helpers.hpp"

#include <sys/wait.h>
#include <unistd.h>

POOL_TEST("a forked child can destroy the monitor, and the parent's goes on") {
  start();
  std::optional<copool::monitor> watching;
  watching.emplace(*pool, copool::monitor_options{.listen = copool::listener_options{}});
  const pid_t child = ::fork();
  if (child == 0) {
    watching.reset();
    ::_exit(0);
  }
  int status = -1;
  UNTIL(::waitpid(child, &status, WNOHANG) == child);
  CHECK(status == 0);
  CHECK_THAT(support::http(watching->port(), "GET /figures.json"), Contains("200 OK"));
}
