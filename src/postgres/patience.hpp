#pragma once

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <vector>

namespace copool::detail {

// When to stop waiting: at a time, or as soon as a descriptor turns readable.
struct patience {
  std::chrono::steady_clock::time_point deadline;
  int stop = -1;
};

enum class wake_up : unsigned char { ready, late, stopped };

// Blocks until one of the sockets has one of its events.
[[nodiscard]] inline wake_up wait_for_any(std::vector<pollfd>& sockets, patience limit) {
  using std::chrono::milliseconds;
  sockets.push_back({.fd = limit.stop, .events = POLLIN, .revents = 0});
  int ready = 0;
  for (milliseconds left{1}; left.count() > 0 && (ready == 0 || (ready < 0 && errno == EINTR));) {
    left = std::clamp<milliseconds>(
        std::chrono::ceil<milliseconds>(limit.deadline - std::chrono::steady_clock::now()), {},
        std::chrono::hours{1});
    if (left.count() > 0)
      ready = ::poll(sockets.data(), sockets.size(), static_cast<int>(left.count()));
  }
  const bool stopped = sockets.back().revents != 0;
  sockets.pop_back();
  if (stopped) return wake_up::stopped;
  return ready > 0 ? wake_up::ready : wake_up::late;
}

[[nodiscard]] inline bool wait_for(int socket, short events, patience limit) {
  std::vector<pollfd> one{{.fd = socket, .events = events, .revents = 0}};
  return wait_for_any(one, limit) == wake_up::ready;
}

}  // namespace copool::detail
