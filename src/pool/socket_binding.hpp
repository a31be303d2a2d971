#pragma once

#include <copool/detail/asio.hpp>

#include <asio/posix/stream_descriptor.hpp>

#include <atomic>
#include <optional>

namespace copool::detail {

// A connection's socket, registered with the event loop that last waited on it. It stays there
// between leases, so a connection that keeps to one thread costs no system call for this.
class socket_binding {
 public:
  socket_binding() = default;
  socket_binding(const socket_binding&) = delete;
  socket_binding& operator=(const socket_binding&) = delete;
  ~socket_binding() { unbind(); }

  // These two are for whoever is inside the gate. The socket stays the caller's.
  [[nodiscard]] net::posix::stream_descriptor& bind(const net::any_io_executor& executor,
                                                    int socket);
  void unbind() noexcept;

  // These two are for any thread.
  void forget_loop(const void* loop) noexcept;
  // Ends the wait in progress, if any, with operation_aborted.
  void interrupt() noexcept;

 private:
  // Waits only for a thread that is destroying the loop or interrupting, which takes one call.
  [[nodiscard]] const void* seize() noexcept;
  void release() noexcept;

  // The loop, null, or `this` while someone changes descriptor_. Sequentially consistent: the
  // store that ends a change publishes descriptor_ to the next exchange or load.
  std::atomic<const void*> loop_{nullptr};
  std::optional<net::posix::stream_descriptor> descriptor_;
};

}  // namespace copool::detail
