#pragma once

#include "monitor/routes.hpp"

#include <copool/monitor/options.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>

namespace httplib {
class Server;  // NOLINT(readability-identifier-naming)
}

namespace copool::monitoring {

// Serves the routes over HTTP.
class listener {
 public:
  // Throws errc::bad_config.
  listener(const listener_options& options, const routes& served);
  listener(const listener&) = delete;
  listener& operator=(const listener&) = delete;
  ~listener();

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

 private:
  std::unique_ptr<httplib::Server> server_;
  std::uint16_t port_ = 0;
  std::atomic<bool> ended_{false};  // Relaxed: joining the thread does the rest.
  std::jthread thread_;
};

}  // namespace copool::monitoring
