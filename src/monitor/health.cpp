#include "monitor/health.hpp"

#include "monitor/rolling.hpp"
#include "monitor/watch.hpp"

#include <copool/pool.hpp>

#include <asio/co_spawn.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>

#include <algorithm>
#include <memory>
#include <tuple>

namespace copool {
namespace monitoring {
namespace {

// Shared, because the probes outlive a caller that is cancelled.
struct probe_round {
  explicit probe_round(const net::any_io_executor& executor) : done{executor, instant::max()} {}

  instant start = std::chrono::steady_clock::now();
  health_report report;
  std::size_t finished = 0;
  net::steady_timer done;
};

net::awaitable<void> probe(std::shared_ptr<pool> checked, std::string base, instant deadline) {
  const auto time_left = [deadline] {
    using std::chrono::milliseconds;
    // To a statement, zero would mean no deadline.
    return std::max(std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now()),
                    milliseconds{1});
  };
  const acquire_options options{.label = health_label, .timeout = time_left()};
  std::optional<lease> held;
  // A miss has the pool open a connection, which would then stay.
  if (checked->stats(base).idle > 0) held = checked->try_acquire(base, options);
  if (!held) {
    expected<lease> own = co_await checked->dedicated<nothrow>(base, options);
    // A base with a max_dedicated of 0 has only its queue.
    if (!own && own.error().code() == errc::bad_config) {
      own = co_await checked->acquire<nothrow>(base, options);
    }
    held = std::move(own).value();
  }
  const sql statement = sql{"SELECT 1"}.timeout(time_left());
  co_await held->query(statement);
}

std::string problem_of(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
    return {};
  } catch (const std::exception& failure) {
    return failure.what();
  }
}

}  // namespace

std::vector<std::string> bases_to_probe(const inspector& view, const health_options& options) {
  if (!options.bases.empty()) return options.bases;
  pool_snapshot figures = view.snapshot();
  // A base does without a replica that is down.
  std::erase_if(figures.bases, [](const auto& base) { return !base.replica_of.empty(); });
  if (figures.bases.empty()) return view.first_bases(options.most_bases);
  std::ranges::sort(figures.bases, std::greater{}, [](const base_snapshot& base) {
    return std::tie(base.stats.waiting, base.stats.in_use, base.stats.open, base.name);
  });
  figures.bases.resize(std::min(figures.bases.size(), options.most_bases));
  std::vector<std::string> names;
  names.reserve(figures.bases.size());
  for (base_snapshot& base : figures.bases) names.push_back(std::move(base.name));
  return names;
}

net::awaitable<health_report> probe_all(std::shared_ptr<pool> checked,
                                        std::vector<std::string> bases,
                                        std::chrono::milliseconds timeout) {
  const auto executor = co_await net::this_coro::executor;
  const auto round = std::make_shared<probe_round>(executor);
  round->report.bases.resize(bases.size());
  for (std::size_t i = 0; i < bases.size(); ++i) {
    round->report.bases[i].name = bases[i];
    net::co_spawn(executor, probe(checked, bases[i], round->start + timeout),
                  [round, i](const std::exception_ptr& thrown) {
                    base_health& base = round->report.bases[i];
                    base.problem = problem_of(thrown);
                    base.time = std::chrono::steady_clock::now() - round->start;
                    if (++round->finished == round->report.bases.size()) round->done.cancel();
                  });
  }
  // If the caller is cancelled, the second wait throws.
  while (round->finished < bases.size()) {
    net_error_code woken;
    co_await round->done.async_wait(net::redirect_error(net::use_awaitable, woken));
  }
  co_return round->report;
}

}  // namespace monitoring

bool health_report::healthy() const noexcept {
  return std::ranges::all_of(bases, [](const base_health& base) { return base.problem.empty(); });
}

}  // namespace copool
