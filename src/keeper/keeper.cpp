#include "keeper/keeper.hpp"

#include "common/thread.hpp"
#include "keeper/alarm.hpp"
#include "keeper/clock.hpp"
#include "keeper/descriptors.hpp"
#include "keeper/readiness.hpp"

#include <concurrentqueue.h>

#include <sys/epoll.h>

#include <atomic>
#include <optional>
#include <thread>
#include <utility>

namespace copool::detail {

class keeper::mailbox {
 public:
  using command = std::function<void()>;

  [[nodiscard]] int doorbell() const noexcept { return doorbell_.value().get(); }

  bool post(command work) noexcept {
    // Sequentially consistent: close() either sees this sender or is seen by it.
    const bool open = (senders_.fetch_add(one_sender) & closed) == 0;
    if (open) {
      // A lost command could lose a connection, so running out of memory ends the program.
      if (!commands_.enqueue(std::make_unique<command>(std::move(work)))) std::terminate();
      // Pairs with the exchange in run_some(), and publishes the command.
      if (!rung_.exchange(true)) doorbell_.value().raise();
    }
    senders_.fetch_sub(one_sender);
    return open;
  }

  // Takes a limited number, so that timers get their turn. Returns whether more may be left.
  bool run_some() {
    doorbell_.value().lower();
    rung_.exchange(false);
    std::unique_ptr<command> next;
    for (int allowance = 256; allowance > 0; --allowance) {
      if (!commands_.try_dequeue(next)) return false;
      (*next)();
    }
    doorbell_.value().raise();
    return true;
  }

  void refuse_more() noexcept { senders_.fetch_or(closed); }

  void close() {
    refuse_more();
    while (senders_.load() != closed) std::this_thread::yield();
    while (run_some()) {
    }
  }

  void remove_doorbell() noexcept { doorbell_.reset(); }

 private:
  static constexpr unsigned closed = 1;
  static constexpr unsigned one_sender = 2;

  // With one consumer, try_dequeue misses only what is still being enqueued, and then rings.
  moodycamel::ConcurrentQueue<std::unique_ptr<command>> commands_;
  std::optional<flag_descriptor> doorbell_{std::in_place};
  std::atomic<bool> rung_{false};
  std::atomic<unsigned> senders_{0};
};

class keeper::loop {
 public:
  loop(timer_source preferred, mailbox& commands)
      : alarm_{alarm::make(preferred, context_,
                           [this] {
                             alarm_set_for_ = never;
                             attend();
                           })},
        doorbell_{context_, commands.doorbell(),
                  [this, &commands] {
                    commands.run_some();
                    attend();
                  }},
        hang_ups_{context_, sockets.get(), [this] { report_hang_ups(); }},
        thread_{start_thread("copool-keeper", [this, &commands] {
          context_.run();
          commands.close();
        })} {}

  void stop() {
    context_.stop();
    thread_.join();
  }

  [[nodiscard]] timer_source source() const noexcept { return alarm_->source(); }

  [[nodiscard]] net::any_io_executor executor() noexcept { return context_.get_executor(); }

  timer_wheel wheel;
  // An epoll set of its own, because Asio would wake the keeper for every reply.
  const descriptor sockets = checked_descriptor(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1");

 private:
  void attend() {
    const instant now = precise_now();
    while (timer* due = wheel.pop_due(now)) static_cast<appointment*>(due)->attend(precise_now());
    const instant next = wheel.next_due();
    if (std::exchange(alarm_set_for_, next) != next) alarm_->set(next);
  }

  void report_hang_ups() const {
    epoll_event event{};
    while (::epoll_wait(sockets.get(), &event, 1, 0) == 1) {
      static_cast<hang_up_listener*>(event.data.ptr)->hung_up();
    }
  }

  net::io_context context_{1};
  std::unique_ptr<alarm> alarm_;
  instant alarm_set_for_ = never;
  readiness doorbell_;
  readiness hang_ups_;
  std::jthread thread_;
};

keeper::keeper(timer_source preferred)
    : mailbox_{std::make_unique<mailbox>()},
      loop_{std::make_unique<loop>(preferred, *mailbox_)},
      source_{loop_->source()} {}

keeper::~keeper() { stop(); }

bool keeper::post(std::function<void()> command) noexcept {
  return mailbox_->post(std::move(command));
}

void keeper::stop() noexcept {
  if (!loop_) return;
  loop_->stop();
  loop_.reset();
  mailbox_->remove_doorbell();
}

void keeper::disown() noexcept { mailbox_->refuse_more(); }

timer_source keeper::source() const noexcept { return source_; }

net::any_io_executor keeper::executor() const noexcept { return loop_->executor(); }

void keeper::schedule(appointment& entry, instant time) noexcept {
  if (time == never) {
    loop_->wheel.cancel(entry);
  } else {
    loop_->wheel.schedule(entry, time);
  }
}

bool keeper::watch(int socket, hang_up_listener& listener) noexcept {
  epoll_event event{.events = EPOLLRDHUP | EPOLLONESHOT, .data = {.ptr = &listener}};
  return ::epoll_ctl(loop_->sockets.get(), EPOLL_CTL_ADD, socket, &event) == 0;
}

void keeper::unwatch(int socket) noexcept {
  ::epoll_ctl(loop_->sockets.get(), EPOLL_CTL_DEL, socket, nullptr);
}

}  // namespace copool::detail
