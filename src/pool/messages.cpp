#include "pool/messages.hpp"

#include "pool/base.hpp"

#include <copool/form.hpp>

#include <algorithm>
#include <map>
#include <utility>

namespace copool::detail {
namespace {

std::string milliseconds(duration time) {
  return std::to_string(std::chrono::round<std::chrono::milliseconds>(std::max(time, {})).count()) +
         " ms";
}

std::string limit(std::size_t count) {
  return count == unlimited ? "unlimited" : std::to_string(count);
}

std::string limits(const base& target) {
  return "size " + limit(target.terms.size.get()) + ", max_overflow " +
         limit(target.terms.max_overflow.get());
}

// By label, the longest held first.
std::string describe(std::vector<holding> holders) {
  constexpr std::size_t most_labels = 20;
  std::map<std::string, std::size_t> counts;
  for (const holding& each : holders) ++counts[each.label];
  std::ranges::sort(holders, std::greater{}, &holding::time);

  std::string text;
  std::size_t listed = 0;
  for (const holding& each : holders) {
    const std::size_t count = std::exchange(counts[each.label], 0);
    if (count == 0) continue;
    if (listed == most_labels)
      return text + ", and " + std::to_string(counts.size() - listed) + " more";
    text += (listed++ == 0 ? "\"" : ", \"") + each.label + "\" (" + std::to_string(count) +
            (count == 1 ? ", for " : ", for up to ") + milliseconds(each.time) + ")";
  }
  return text;
}

}  // namespace

error cancelled() { return {operation_aborted(), "the operation was cancelled"}; }

error error_in(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const error& failure) {
    return failure;
  } catch (const net_error& failure) {
    // Asio throws this from any co_await that follows a cancellation.
    if (failure.code() != net::error::operation_aborted) throw;
    return cancelled();
  }
}

error pool_closed() { return {errc::pool_closed, "the pool is closed"}; }

error past_deadline() {
  return {errc::query_timeout,
          "the statement passed its deadline and is being cancelled; unless it was inside a "
          "transaction, it may have committed"};
}

error queue_full(const base& target) {
  return {errc::queue_full, "base \"" + target.name + "\" has max_shared_queue (" +
                                limit(target.terms.max_shared_queue.get()) +
                                ") shared statements waiting on this thread"};
}

error queued_too_long(const base& target) {
  return {errc::acquire_timeout,
          "a shared statement timed out waiting for a connection to base \"" + target.name +
              "\" (" + limits(target) + "), and was not sent"};
}

error could_not_connect(std::string_view name, const error& cause) {
  return {cause.code(), "could not connect to base \"" + std::string{name} + "\": " + cause.what(),
          cause.server()};
}

error timed_out(connection_set& set, std::vector<holding> holders) {
  const base& target = set.owner();
  const std::optional<error>& last_failure = set.last_failure();
  std::string message =
      "timed out waiting for a connection to base \"" + target.name + "\" (" +
      (set.is_dedicated() ? "max_dedicated " + limit(target.terms.max_dedicated.get())
                          : limits(target)) +
      ")";
  const bool lacks_places = set.keeps().places().is_short();
  if (lacks_places)
    message += "; its budget \"" + target.plan->config.budget +
               "\" has no place for it (a min_size would reserve some)";
  if (!holders.empty()) {
    message += "; held by " + describe(std::move(holders));
  } else if (!last_failure && !lacks_places) {
    message += "; none is held, and the server has not answered yet";
  }
  if (!last_failure) return {errc::acquire_timeout, std::move(message)};
  return {errc::acquire_timeout, message + "; the last connect failed: " + last_failure->what(),
          last_failure->server()};
}

std::string held_too_long(duration time) {
  return "a lease has been held for " + milliseconds(time) +
         ": return it sooner, or use dedicated() for long work";
}

std::string overflowed(const base& target, std::uint64_t opened) {
  return std::to_string(opened) +
         (opened == 1 ? " overflow connection was" : " overflow connections were") +
         " opened since the last sweep (" + limits(target) + "): if this recurs, raise size";
}

}  // namespace copool::detail
