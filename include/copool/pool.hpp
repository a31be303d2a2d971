#pragma once

#include <copool/base.hpp>
#include <copool/config.hpp>
#include <copool/detail/transact.hpp>
#include <copool/form.hpp>
#include <copool/lease.hpp>
#include <copool/options.hpp>
#include <copool/shared.hpp>
#include <copool/stats.hpp>
#include <copool/subscription.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace copool {

namespace detail {
class pool_state;
}  // namespace detail

/// Connections to any number of bases, for coroutines on any number of threads and event loops.
/// Every member but the destructor is thread-safe. The pool must be alive when an operation starts;
/// operations under way, leases and results may outlive it.
class pool {
 public:
  /// Throws `errc::bad_config`, or a `std::system_error` without threads or descriptors. Doesn't
  /// wait for any server.
  explicit pool(pool_config config);
  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;
  /// Like `close()` with no grace, and blocks until that is done.
  ~pool();

  /// A handle that skips the look-up by name. Throws `errc::unknown_base`.
  [[nodiscard]] base_handle base(std::string_view name) const;

  /// Gives a lease: at once if a connection is free, and otherwise to the oldest waiter first.
  /// Fails with `acquire_timeout`, `connect_failed`, `unknown_base` or `pool_closed`.
  template <form Form = throwing>
  operation<Form, lease> acquire(const base_ref& base) {
    return start_acquire<Form>(base);
  }
  template <form Form = throwing>
  operation<Form, lease> acquire(const base_ref& base, const acquire_options& options) {
    return start_acquire<Form>(base, options, false);
  }

  /// A lease if a connection is free now. If not, one within `size` is made ready for a later
  /// call. Gives none once the pool is closed. Throws `unknown_base` and `bad_argument`.
  [[nodiscard]] std::optional<lease> try_acquire(const base_ref& base);
  [[nodiscard]] std::optional<lease> try_acquire(const base_ref& base,
                                                 const acquire_options& options);

  /// For statements that need no lease. The options hold for each statement run through the
  /// handle. A fault in them, or an unknown base, is the error of those statements.
  [[nodiscard]] shared_base shared(const base_ref& base);
  [[nodiscard]] shared_base shared(const base_ref& base, const acquire_options& options);

  /// A lease on a connection of its own, for long work. It counts against `max_dedicated` alone,
  /// has no lifetime or hold warning, and is closed on return.
  template <form Form = throwing>
  operation<Form, lease> dedicated(const base_ref& base, const acquire_options& options = {}) {
    return start_acquire<Form>(base, options, true);
  }

  /// Listens on a dedicated connection. Nothing sent after this completes is lost unannounced.
  /// Channel names are case-sensitive, as for `pg_notify`.
  template <form Form = throwing>
  operation<Form, subscription> listen(const base_ref& base, channel_list channels,
                                       const acquire_options& options = {}) {
    return detail::deliver<Form>(start_listen(base, std::move(channels.names), options));
  }

  /// Awaits `function(transaction&, args...)` on a new lease and gives its value. Commits when it
  /// returns, unless it has ended the transaction itself, and rolls back when it throws. The
  /// operation keeps copies of `function` and `args`, and passes these as lvalues.
  template <form Form = throwing, class Function, class... Args>
    requires detail::transact_function<Function, Args...>
  auto transact(const base_ref& base, const transact_options& options, Function&& function,
                Args&&... args) -> operation<Form, detail::transact_result<Function, Args...>> {
    detail::refuse_miscompiled_temporaries<Function, Args...>();
    const acquire_options way_in{options.label, options.session,  options.timeout,
                                 options.role,  options.settings, options.accept_replica};
    return detail::deliver<Form>(detail::transact<detail::transact_result<Function, Args...>>(
        acquire<nothrow>(base, way_in), {options.isolation, options.read_only}, options.retries,
        detail::kept_function<std::decay_t<Function>>{std::forward<Function>(function)},
        std::forward<Args>(args)...));
  }
  template <form Form = throwing, std::same_as<acquire_options> Options, class Function,
            class... Args>
    requires detail::transact_function<Function, Args...>
  auto transact(const base_ref& base, const Options& options, Function&& function, Args&&... args) {
    const transact_options same{options.label, options.session,  options.timeout,
                                options.role,  options.settings, options.accept_replica};
    return transact<Form>(base, same, std::forward<Function>(function),
                          std::forward<Args>(args)...);
  }
  template <form Form = throwing, class Function, class... Args>
    requires detail::transact_function<Function, Args...>
  auto transact(const base_ref& base, Function&& function, Args&&... args) {
    return transact<Form>(base, transact_options{}, std::forward<Function>(function),
                          std::forward<Args>(args)...);
  }

  /// Throws `errc::unknown_base`.
  [[nodiscard]] base_stats stats(const base_ref& base) const;

  // Live changes. Each is made whole, or throws `bad_config`, `unknown_base` or `pool_closed` and
  // changes nothing. They wait for no server, but take a lock and may read libpq's files.

  void add_base(base_config config);
  /// Its waiters and later requests get `unknown_base`. Its leases work until they are returned.
  void remove_base(const base_ref& base);
  /// Connections beyond the new limits are closed as they are returned.
  void resize(const base_ref& base, base_limits limits);
  /// Closes its free connections now, and the others as they are returned.
  void retire_connections(const base_ref& base);
  /// Adds, changes and removes bases and budgets to match, and takes the `sweep_interval`. A base
  /// keeps its connections unless how it connects has changed. The other fields are ignored.
  void reconfigure(const pool_config& config);

  /// What wakes the timer wheel.
  [[nodiscard]] timer_source timers() const noexcept;

  /// Completes when every base has connected and opened its `min_size`. Otherwise fails with
  /// `connect_failed` and each base's cause: at `timeout`, or sooner if retrying can't help.
  template <form Form = throwing>
  operation<Form, void> ready(std::chrono::milliseconds timeout) {
    return detail::deliver<Form>(start_ready(timeout));
  }

  /// Refuses new work and fails the waiters, gives leases `grace` to come back and then cuts them
  /// off, closes every connection and flushes the events. Cancelling it doesn't stop the closing.
  template <form Form = throwing>
  operation<Form, void> close(std::chrono::milliseconds grace = std::chrono::seconds{10}) {
    return detail::deliver<Form>(start_close(grace));
  }

 private:
  friend class adapter;
  friend class inspector;

  pool(std::shared_ptr<detail::pool_state> state, bool is_owner) noexcept;

  [[nodiscard]] detail::base* find(const base_ref& base) const noexcept;
  [[nodiscard]] detail::base& get(const base_ref& base) const;
  [[nodiscard]] static error unknown(const base_ref& base);
  [[noreturn]] static void refuse(const base_ref& base);
  template <class Proceed, class Refused>
  auto with_request(const base_ref& base, const acquire_options& options, bool dedicated,
                    Proceed proceed, Refused refused) const;

  // Compiled in the library. No concept is in their signatures, which GCC and Clang would mangle
  // differently.
  template <class Form, class Operation = operation<Form, lease>>
  Operation start_acquire(const base_ref& base);
  template <class Form, class Operation = operation<Form, lease>>
  Operation start_acquire(const base_ref& base, const acquire_options& options, bool dedicated);
  detail::task<subscription> start_listen(const base_ref& base, std::vector<std::string> channels,
                                          const acquire_options& options);
  detail::task<void> start_ready(std::chrono::milliseconds timeout);
  detail::task<void> start_close(std::chrono::milliseconds grace);

  std::shared_ptr<detail::pool_state> state_;
  bool is_owner_ = true;  // False for an inspector's second way into a pool.
};

}  // namespace copool
