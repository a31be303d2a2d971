#include "pool/messages.hpp"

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

std::string limits(const base_config& base) {
  return "size " + limit(base.size) + ", max_overflow " + limit(base.max_overflow);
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

error cancelled() { return {net::error::operation_aborted, "the operation was cancelled"}; }

error pool_closed() { return {errc::pool_closed, "the pool is closed"}; }

error past_deadline() {
  return {errc::query_timeout,
          "the statement passed its deadline and is being cancelled; unless it was inside a "
          "transaction, it may have committed"};
}

error queue_full(const base_config& base) {
  return {errc::queue_full, "base \"" + base.name + "\" has max_shared_queue (" +
                                limit(base.max_shared_queue) +
                                ") shared statements waiting on this thread"};
}

error queued_too_long(const base_config& base) {
  return {errc::acquire_timeout,
          "a shared statement timed out waiting for a connection to base \"" + base.name + "\" (" +
              limits(base) + "), and was not sent"};
}

error could_not_connect(std::string_view base, const error& cause) {
  return {cause.code(), "could not connect to base \"" + std::string{base} + "\": " + cause.what(),
          cause.server()};
}

error timed_out(const base_config& base, bool dedicated, std::vector<holding> holders,
                const std::optional<error>& last_failure) {
  std::string message = "timed out waiting for a connection to base \"" + base.name + "\" (" +
                        (dedicated ? "max_dedicated " + limit(base.max_dedicated) : limits(base)) +
                        ")";
  if (!holders.empty()) {
    message += "; held by " + describe(std::move(holders));
  } else if (!last_failure) {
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

std::string overflowed(const base_config& base, std::uint64_t opened) {
  return std::to_string(opened) +
         (opened == 1 ? " overflow connection was" : " overflow connections were") +
         " opened since the last sweep (" + limits(base) + "): if this recurs, raise size";
}

}  // namespace copool::detail
