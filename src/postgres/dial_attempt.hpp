#pragma once

#include "postgres/dialing.hpp"

#include <poll.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace copool::detail {

// A login at one address, and then the first statement. Its owner waits for the socket.
class dial_attempt {
 public:
  using clock = std::chrono::steady_clock;

  dial_attempt(const dial_order& order, host_entry server);

  [[nodiscard]] bool is_over() const noexcept { return events_ == 0; }
  [[nodiscard]] bool is_logged_in() const noexcept { return !login_; }
  [[nodiscard]] pollfd awaited() const noexcept;
  // When the socket is ready.
  void advance();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const server_facts& server() const noexcept { return call_.server; }
  [[nodiscard]] const std::optional<connect_failure>& failure() const noexcept { return failure_; }
  // Once it is over without a failure.
  [[nodiscard]] answered_call take_call() noexcept { return std::move(call_); }

  [[nodiscard]] clock::time_point heard_at() const noexcept { return heard_at_; }
  [[nodiscard]] clock::time_point deadline() const noexcept { return deadline_; }
  void postpone(clock::duration time) noexcept { deadline_ += time; }

 private:
  void log_in();
  void ask();
  void read_answer(bool read);

  const dial_order* order_;
  std::string name_;
  connection_handle login_;  // Until call_ has it.
  answered_call call_;
  std::optional<connect_failure> failure_;
  short events_ = 0;
  clock::time_point heard_at_ = clock::now();
  clock::time_point asked_at_;
  clock::time_point deadline_;
};

}  // namespace copool::detail
