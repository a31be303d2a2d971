#include "keeper/event_sink.hpp"

#include "common/thread.hpp"
#include "keeper/clock.hpp"

#include <blockingconcurrentqueue.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace copool::detail {
namespace {

void print(const event& happened) {
  if (happened.kind == event_kind::notice) return;
  const std::string line = "copool: " + to_string(happened) + '\n';
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace

struct event_sink::channel {
  std::function<void(const event&)> handler;
  // Null only wakes the thread.
  moodycamel::BlockingConcurrentQueue<std::unique_ptr<event>> queue;
  // Sequentially consistent: its decrement publishes what the handler did to is_flushed().
  std::atomic<std::size_t> pending{0};
  std::atomic<std::uint64_t> dropped{0};
  // Sequentially consistent: set before the null that makes the thread read it.
  std::atomic<instant> stop_at{never};

  std::mutex taps_guard;
  std::map<const void*, std::function<void(const event&)>> taps;

  void deliver(const event& happened) noexcept {
    const auto call = [&](const auto& each) {
      try {
        each(happened);
      } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere else to report it.
      }
    };
    call(handler);
    const std::scoped_lock lock{taps_guard};
    for (const auto& [owner, tap] : taps) call(tap);
  }

  void report_drops() {
    const std::uint64_t count = dropped.exchange(0, std::memory_order_relaxed);
    if (count == 0) return;
    deliver({.kind = event_kind::events_dropped,
             .message = std::to_string(count) + " events were dropped because on_event fell behind",
             .severity = severity::error,
             .time = std::chrono::system_clock::now()});
  }

  void run() {
    while (stop_at.load() == never || (pending.load() > 0 && precise_now() < stop_at.load())) {
      std::unique_ptr<event> next;
      if (stop_at.load() == never) {
        queue.wait_dequeue(next);
      } else if (!queue.try_dequeue(next)) {
        std::this_thread::yield();  // One is on its way in.
      }
      if (!next) continue;
      deliver(*next);
      if (pending.load() <= capacity / 2) report_drops();
      pending.fetch_sub(1);
    }
    handler = nullptr;
  }
};

event_sink::event_sink(std::function<void(const event&)> handler)
    : channel_{std::make_shared<channel>()} {
  channel_->handler = handler ? std::move(handler) : print;
  thread_ = start_thread("copool-events", [events = channel_] { events->run(); });
}

event_sink::~event_sink() { stop(); }

void event_sink::raise(event happened) noexcept {
  if (channel_->stop_at.load() != never) return;
  happened.time = std::chrono::system_clock::now();
  if (channel_->pending.fetch_add(1) < capacity &&
      channel_->queue.enqueue(std::make_unique<event>(std::move(happened)))) {
    return;
  }
  channel_->dropped.fetch_add(1, std::memory_order_relaxed);
  channel_->pending.fetch_sub(1);
}

void event_sink::add_tap(const void* owner, std::function<void(const event&)> handler) {
  const std::scoped_lock lock{channel_->taps_guard};
  channel_->taps.emplace(owner, std::move(handler));
}

void event_sink::remove_tap(const void* owner) noexcept {
  const std::scoped_lock lock{channel_->taps_guard};
  channel_->taps.erase(owner);
}

bool event_sink::is_flushed() const noexcept { return channel_->pending.load() == 0; }

void event_sink::stop() noexcept {
  if (!thread_.joinable()) return;
  // The handler itself may be destroying the pool, and is then not called again.
  const bool from_handler = thread_.get_id() == std::this_thread::get_id();
  channel_->stop_at.store(precise_now() + std::chrono::seconds{from_handler ? 0 : 1});
  channel_->queue.enqueue(nullptr);
  if (from_handler) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

}  // namespace copool::detail
