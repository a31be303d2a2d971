#include <copool/monitor.hpp>

#include "common/thread.hpp"
#include "monitor/event_log.hpp"
#include "monitor/health.hpp"
#include "monitor/listener.hpp"
#include "monitor/options.hpp"
#include "monitor/routes.hpp"
#include "monitor/watch.hpp"

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/use_future.hpp>

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <optional>

namespace copool {

class monitor::parts {
  using clock = std::chrono::steady_clock;

 public:
  parts(pool& watched, monitor_options options)
      : options_{monitoring::validated(std::move(options))},
        view_{std::make_shared<inspector>(watched)} {
    watch_.start_from(view_->snapshot());
    if (options_.event_log) {
      log_.emplace(*options_.event_log, [this](event news) { view_->raise(std::move(news)); });
    }
    tap_.emplace(watched, [this](const event& happened) { note(happened); });
    if (options_.listen) listener_.emplace(*options_.listen, routes_);
    sampler_ = detail::start_thread("copool-monitor",
                                    [this](const std::stop_token& stop) { keep_sampling(stop); });
  }

  [[nodiscard]] monitor_snapshot snapshot() const {
    pool_snapshot figures = view_->snapshot();
    std::unique_lock lock{watch_guard_};
    monitor_snapshot whole = watch_.report(std::move(figures), clock::now());
    lock.unlock();
    if (log_) log_->complete(whole);
    return whole;
  }

  [[nodiscard]] net::awaitable<health_report> check_health() const {
    return monitoring::probe_all(view_->watched(), view_,
                                 monitoring::bases_to_probe(*view_, options_.health),
                                 options_.health.timeout);
  }

  [[nodiscard]] const monitoring::routes& routes() const noexcept { return routes_; }
  [[nodiscard]] std::uint16_t port() const noexcept { return listener_ ? listener_->port() : 0; }
  [[nodiscard]] bool is_inherited() const noexcept { return ::getpid() != process_; }

 private:
  void note(const event& happened) {
    if (log_) log_->add(happened);
    const std::scoped_lock lock{watch_guard_};
    watch_.count(happened, clock::now());
  }

  void keep_sampling(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    while (!stop.stop_requested()) {
      pool_snapshot figures = view_->snapshot();
      std::unique_lock lock{watch_guard_};
      for (event& each : watch_.sample(std::move(figures), clock::now())) {
        view_->raise(std::move(each));
      }
      stopped.wait_for(lock, stop, options_.sample_interval, [] { return false; });
    }
  }

  // Callers that arrive during a check share its result, so a crowd of them opens no more
  // connections than one.
  health_report wait_for_health() {
    const auto arrival = clock::now();
    const std::scoped_lock lock{health_guard_};
    if (health_known_at_ > arrival) return health_;
    net::io_context loop{1};
    auto checked = net::co_spawn(loop, check_health(), net::use_future);
    loop.run();
    health_ = checked.get();
    health_known_at_ = clock::now();
    return health_;
  }

  const pid_t process_ = ::getpid();
  const monitor_options options_;

  mutable std::mutex watch_guard_;
  monitoring::watch watch_{options_.alerts, options_.idle_in_transaction_after};

  std::mutex health_guard_;
  health_report health_;
  clock::time_point health_known_at_;

  // They stop from the last up. The tap must be silent before the log is flushed, and the log may
  // have to raise an event after that: hence two inspectors.
  const std::shared_ptr<const inspector> view_;
  std::optional<monitoring::event_log> log_;
  std::optional<inspector> tap_;
  const monitoring::routes routes_{.figures = [this] { return snapshot(); },
                                   .health = [this] { return wait_for_health(); }};
  std::optional<monitoring::listener> listener_;
  std::jthread sampler_;
};

monitor::monitor(pool& watched, monitor_options options)
    : parts_{std::make_unique<parts>(watched, std::move(options))} {}

monitor::~monitor() {
  // A forked child has none of the threads to stop, and its sockets are the parent's.
  if (parts_->is_inherited()) std::ignore = parts_.release();
}

monitor_snapshot monitor::snapshot() const { return parts_->snapshot(); }

net::awaitable<health_report> monitor::check_health() const { return parts_->check_health(); }

http_reply monitor::respond(std::string_view method, std::string_view path,
                            std::string_view prefix) const {
  return parts_->routes().respond(method, path, prefix);
}

std::uint16_t monitor::port() const noexcept { return parts_->port(); }

}  // namespace copool
