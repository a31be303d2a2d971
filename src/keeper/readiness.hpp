#pragma once

#include <copool/detail/asio.hpp>

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>

#include <functional>
#include <utility>

namespace copool::detail {

// Calls back on an event loop whenever a descriptor, which it doesn't own, is readable.
// It must not be destroyed while the loop runs.
class readiness {
 public:
  readiness(net::io_context& loop, int descriptor, std::function<void()> on_readable)
      : watched_{loop, descriptor}, on_readable_{std::move(on_readable)} {
    wait();
  }
  readiness(const readiness&) = delete;
  readiness& operator=(const readiness&) = delete;
  ~readiness() { watched_.release(); }

 private:
  void wait() {
    watched_.async_wait(net::posix::descriptor_base::wait_read, [this](net_error_code failure) {
      if (failure) return;
      on_readable_();
      wait();
    });
  }

  net::posix::stream_descriptor watched_;
  std::function<void()> on_readable_;
};

}  // namespace copool::detail
