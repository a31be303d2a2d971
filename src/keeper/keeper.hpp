#pragma once

#include "core/time.hpp"
#include "core/timer_wheel.hpp"

#include <copool/config.hpp>
#include <copool/detail/asio.hpp>

#include <functional>
#include <memory>

namespace copool::detail {

// Something that the keeper attends to at a time.
class appointment : public timer {
 public:
  virtual void attend(instant now) = 0;

 protected:
  ~appointment() = default;
};

class hang_up_listener {
 public:
  virtual void hung_up() noexcept = 0;

 protected:
  ~hang_up_listener() = default;
};

// The pool's own thread. It runs commands and the timer wheel, watches sockets for hang-up, and
// never blocks on anything else.
class keeper {
 public:
  explicit keeper(timer_source preferred);
  keeper(const keeper&) = delete;
  keeper& operator=(const keeper&) = delete;
  ~keeper();

  // From any thread, without a lock. Only one thread's commands are in order among themselves.
  // False after stop(): the command will never run.
  bool post(std::function<void()> command) noexcept;
  // Runs the commands that it has accepted, ends the thread, and frees its descriptors.
  void stop() noexcept;
  // In a forked child, where there is no thread: refuses commands.
  void disown() noexcept;
  [[nodiscard]] timer_source source() const noexcept;

  // On the keeper's thread only.
  [[nodiscard]] net::any_io_executor executor() const noexcept;
  void schedule(appointment& entry, instant time) noexcept;
  // Tells the listener once. False if the system has no room for another watch.
  [[nodiscard]] bool watch(int socket, hang_up_listener& listener) noexcept;
  void unwatch(int socket) noexcept;

 private:
  class mailbox;
  class loop;

  std::unique_ptr<mailbox> mailbox_;
  std::unique_ptr<loop> loop_;
  timer_source source_;
};

}  // namespace copool::detail
