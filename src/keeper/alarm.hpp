#pragma once

#include "core/time.hpp"

#include <copool/config.hpp>
#include <copool/detail/asio.hpp>

#include <asio/io_context.hpp>

#include <functional>
#include <memory>

namespace copool::detail {

// The one time-out that the wheel sleeps on. It belongs to the thread of its event loop.
class alarm {
 public:
  // An Asio timer if that is preferred, or if io_uring can't be set up.
  [[nodiscard]] static std::unique_ptr<alarm> make(timer_source preferred, net::io_context& loop,
                                                   std::function<void()> ring);

  alarm() = default;
  alarm(const alarm&) = delete;
  alarm& operator=(const alarm&) = delete;
  virtual ~alarm() = default;

  // Replaces the earlier time. `never` turns it off.
  virtual void set(instant time) = 0;
  [[nodiscard]] virtual timer_source source() const noexcept = 0;
};

}  // namespace copool::detail
