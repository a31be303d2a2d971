#include "keeper/alarm.hpp"

#include "common/descriptor.hpp"
#include "keeper/readiness.hpp"

#include <asio/post.hpp>
#include <asio/steady_timer.hpp>

#include <liburing.h>
#undef BLOCK_SIZE  // From linux/fs.h. concurrentqueue uses the name too.

#include <cerrno>
#include <concepts>
#include <cstdint>
#include <system_error>
#include <utility>

namespace copool::detail {
namespace {

class asio_alarm final : public alarm {
 public:
  asio_alarm(net::io_context& loop, std::function<void()> ring)
      : timer_{loop}, ring_{std::move(ring)} {}

  void set(instant time) override {
    timer_.expires_at(time);
    if (time == never) return;
    timer_.async_wait([this](net_error_code cancelled) {
      if (!cancelled) ring_();
    });
  }

  [[nodiscard]] timer_source source() const noexcept override { return timer_source::asio; }

 private:
  net::steady_timer timer_;
  std::function<void()> ring_;
};

class ring {
 public:
  ring() {
    const int outcome = io_uring_queue_init(8, &queues_, 0);
    if (outcome < 0) throw std::system_error{-outcome, std::generic_category(), "io_uring_setup"};
  }
  ring(const ring&) = delete;
  ring& operator=(const ring&) = delete;
  ~ring() {
    // liburing's own close is a raw system call, which sanitizers don't see.
    const descriptor owned{std::exchange(queues_.ring_fd, -1)};
    io_uring_queue_exit(&queues_);
  }

  [[nodiscard]] io_uring* get() noexcept { return &queues_; }

 private:
  io_uring queues_{};
};

class uring_alarm final : public alarm {
 public:
  uring_alarm(net::io_context& loop, std::function<void()> on_ring)
      : loop_{loop}, on_ring_{std::move(on_ring)}, completions_{loop, ring_.get()->ring_fd, [this] {
                                                                  if (reap()) on_ring_();
                                                                }} {
    // A sandbox can allow the set-up and still refuse the submission.
    add(0, io_uring_prep_nop);
    submit();
  }

  void set(instant time) override {
    if (std::exchange(armed_, time != never)) {
      add(0, [&](io_uring_sqe* entry) { io_uring_prep_timeout_remove(entry, serial_, 0); });
    }
    ++serial_;
    const std::int64_t nanoseconds = time.time_since_epoch().count();
    __kernel_timespec at{.tv_sec = nanoseconds / std::nano::den,
                         .tv_nsec = nanoseconds % std::nano::den};
    if (armed_) {
      add(serial_,
          [&](io_uring_sqe* entry) { io_uring_prep_timeout(entry, &at, 0, IORING_TIMEOUT_ABS); });
    }
    submit();
    // Several calls can pass before the loop looks, and must not fill the completion queue.
    if (reap()) net::post(loop_, on_ring_);
  }

  [[nodiscard]] timer_source source() const noexcept override { return timer_source::io_uring; }

 private:
  void add(std::uint64_t tag, std::invocable<io_uring_sqe*> auto prepare) {
    io_uring_sqe* entry = io_uring_get_sqe(ring_.get());
    prepare(entry);
    entry->user_data = tag;
  }

  void submit() {
    int outcome = 0;
    do {
      outcome = io_uring_submit(ring_.get());
    } while (outcome == -EINTR || outcome == -EAGAIN);
    if (outcome < 0) throw std::system_error{-outcome, std::generic_category(), "io_uring_enter"};
  }

  // Returns whether the present time-out is among the completions.
  bool reap() noexcept {
    bool expired = false;
    for (io_uring_cqe* done = nullptr; io_uring_peek_cqe(ring_.get(), &done) == 0;) {
      expired = expired || (armed_ && done->user_data == serial_);
      io_uring_cqe_seen(ring_.get(), done);
    }
    armed_ = armed_ && !expired;
    return expired;
  }

  net::io_context& loop_;
  ring ring_;
  std::function<void()> on_ring_;
  readiness completions_;
  std::uint64_t serial_ = 1;
  bool armed_ = false;
};

}  // namespace

std::unique_ptr<alarm> alarm::make(timer_source preferred, net::io_context& loop,
                                   std::function<void()> ring) {
  if (preferred == timer_source::io_uring) {
    try {
      return std::make_unique<uring_alarm>(loop, ring);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): Asio takes over.
    }
  }
  return std::make_unique<asio_alarm>(loop, std::move(ring));
}

}  // namespace copool::detail
