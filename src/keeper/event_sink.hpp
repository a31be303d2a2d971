#pragma once

#include <copool/event.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <thread>

namespace copool::detail {

// Carries events to the user's handler, on a thread of its own. A handler that stalls costs
// events, which are counted and reported, and never delays a request.
class event_sink {
 public:
  static constexpr std::size_t capacity = 10'000;

  explicit event_sink(std::function<void(const event&)> handler);
  event_sink(const event_sink&) = delete;
  event_sink& operator=(const event_sink&) = delete;
  ~event_sink();

  // From any thread, without a lock. Sets the event's time.
  void raise(event happened) noexcept;
  // Further handlers. Both calls wait for one that is running.
  void add_tap(const void* owner, std::function<void(const event&)> handler);
  void remove_tap(const void* owner) noexcept;
  [[nodiscard]] bool is_flushed() const noexcept;
  // Delivers what is queued, for a second at most, and returns once the handler has.
  void stop() noexcept;

 private:
  struct channel;
  std::shared_ptr<channel> channel_;
  std::jthread thread_;
};

}  // namespace copool::detail
