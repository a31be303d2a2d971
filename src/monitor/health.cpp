#include "monitor/health.hpp"

#include "monitor/rolling.hpp"
#include "monitor/watch.hpp"

#include <copool/pool.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/co_spawn.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

namespace copool {
namespace monitoring {
namespace {

constexpr std::chrono::milliseconds look_interval{50};
constexpr std::chrono::milliseconds quick_enough{100};

struct signs_of_life {
  std::uint64_t statements;
  std::uint64_t errors;
};

struct probe_state {
  net::cancellation_signal stop;
  std::optional<signs_of_life> seen;
  bool is_answering = false;
};

// Shared, because the probes outlive a caller that is cancelled.
struct probe_round {
  probe_round(const net::any_io_executor& executor, std::size_t bases)
      : probes(bases), done{executor} {}

  instant start = std::chrono::steady_clock::now();
  health_report report;
  std::vector<probe_state> probes;
  std::multimap<std::string, std::size_t> pending;  // Indexes, by the name of the base.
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
  return thrown ? error::caused_by(thrown).what() : "";
}

// Statements that timed out or were cancelled are in the figures too, so slow ones prove nothing.
std::uint64_t quick_statements(const base_snapshot& base) {
  const std::size_t slowest = histogram::bucket_of(quick_enough);
  std::uint64_t count = 0;
  for (const label_figures& label : base.labels) {
    for (std::size_t i = 0; i <= slowest; ++i) count += label.statement.counts.at(i);
  }
  return count;
}

// A budget may have no place for a probe. This ends the probe of each base in one that has answered
// other statements since the last look, and says whether there is any left to watch.
bool settle_answering_bases(probe_round& round, const std::weak_ptr<const inspector>& view) {
  const auto kept = view.lock();
  if (!kept) return false;
  bool is_watching = false;
  for (const base_snapshot& base : kept->snapshot().bases) {
    const auto found = round.pending.find(base.name);
    if (found == round.pending.end() || base.budget.empty()) continue;
    const std::size_t index = found->second;
    const signs_of_life now{.statements = quick_statements(base), .errors = base.stats.errors};
    const auto before = std::exchange(round.probes[index].seen, now);
    if (before && now.statements > before->statements && now.errors == before->errors) {
      round.probes[index].is_answering = true;
      round.probes[index].stop.emit(net::cancellation_type::terminal);
    } else {
      is_watching = true;
    }
  }
  return is_watching;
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
                                        std::weak_ptr<const inspector> view,
                                        std::vector<std::string> bases,
                                        std::chrono::milliseconds timeout) {
  const auto executor = co_await net::this_coro::executor;
  const auto round = std::make_shared<probe_round>(executor, bases.size());
  round->report.bases.resize(bases.size());
  for (std::size_t i = 0; i < bases.size(); ++i) {
    round->report.bases[i].name = bases[i];
    auto finish = [round, i,
                   place = round->pending.emplace(bases[i], i)](const std::exception_ptr& thrown) {
      base_health& base = round->report.bases[i];
      if (!round->probes[i].is_answering) base.problem = problem_of(thrown);
      base.time = std::chrono::steady_clock::now() - round->start;
      round->pending.erase(place);
      if (round->pending.empty()) round->done.cancel();
    };
    net::co_spawn(executor, probe(checked, bases[i], round->start + timeout),
                  net::bind_cancellation_slot(round->probes[i].stop.slot(), std::move(finish)));
  }
  // If the caller is cancelled, the second wait throws.
  for (bool is_watching = true; !round->pending.empty();) {
    round->done.expires_at(is_watching ? std::chrono::steady_clock::now() + look_interval
                                       : instant::max());
    net_error_code woken;
    co_await round->done.async_wait(net::redirect_error(net::use_awaitable, woken));
    if (!woken) is_watching = settle_answering_bases(*round, view);
  }
  co_return round->report;
}

}  // namespace monitoring

bool health_report::healthy() const noexcept {
  return std::ranges::all_of(bases, [](const base_health& base) { return base.problem.empty(); });
}

}  // namespace copool
