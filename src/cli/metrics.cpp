#include "cli/metrics.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace copool::cli {
namespace {

const std::map<std::string_view, std::uint64_t base_metrics::*> plain_series{
    {"copool_connections_in_use", &base_metrics::in_use},
    {"copool_connections_idle", &base_metrics::idle},
    {"copool_connections_overflow", &base_metrics::overflow},
    {"copool_connections_limit", &base_metrics::limit},
    {"copool_connect_failures_total", &base_metrics::failed_connects},
    {"copool_waiting", &base_metrics::waiting},
    {"copool_long_holds", &base_metrics::long_holds},
    {"copool_idle_in_transaction", &base_metrics::idle_in_transaction}};
const std::map<std::string_view, histogram base_totals::*> bucket_series{
    {"copool_wait_seconds_bucket", &base_totals::wait},
    {"copool_hold_seconds_bucket", &base_totals::hold},
    {"copool_statement_seconds_bucket", &base_totals::statement}};
constexpr std::string_view timeout_series = "copool_timeouts_total";

void require_syntax(bool holds) {
  if (!holds) throw std::invalid_argument{"malformed sample"};
}

void skip_any(std::string_view& rest, std::string_view characters) {
  rest.remove_prefix(std::min(rest.find_first_not_of(characters), rest.size()));
}

std::string_view take_until(std::string_view& rest, std::string_view stops) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
  rest.remove_prefix(taken.size());
  return taken;
}

std::string take_label_value(std::string_view& rest) {
  require_syntax(rest.starts_with("=\""));
  std::string value;
  for (std::size_t i = 2; i < rest.size(); ++i) {
    if (rest[i] == '"') {
      rest.remove_prefix(i + 1);
      return value;
    }
    const bool escaped = rest[i] == '\\' && i + 1 < rest.size();
    if (escaped) ++i;
    value += escaped && rest[i] == 'n' ? '\n' : rest[i];
  }
  throw std::invalid_argument{"unfinished label"};
}

std::map<std::string_view, std::string> take_labels(std::string_view& rest) {
  require_syntax(rest.starts_with('{'));
  std::map<std::string_view, std::string> labels;
  for (skip_any(rest, "{ "); !rest.starts_with('}'); skip_any(rest, ", ")) {
    const std::string_view name = take_until(rest, "=");
    labels[name] = take_label_value(rest);
  }
  skip_any(rest, "} \t");
  return labels;
}

double parse_number(std::string_view text) {
  skip_any(text, "+");
  double number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  require_syntax(problem == std::errc{} && end == text.data() + text.size() && number >= 0);
  return number;
}

// Buckets stay cumulative here.
void add_sample(pool_metrics& metrics, std::string_view line) {
  const std::string_view name = take_until(line, "{ ");
  if (!plain_series.contains(name) && !bucket_series.contains(name) && name != timeout_series) {
    return;
  }
  auto labels = take_labels(line);
  const double number = parse_number(take_until(line, " \t\r"));
  require_syntax(labels.contains("base") && number < 1e18);
  const auto count = static_cast<std::uint64_t>(number);

  base_metrics& base = metrics[labels["base"]];
  if (name == timeout_series) {
    base.totals.timeouts += count;
  } else if (plain_series.contains(name)) {
    base.*plain_series.at(name) += count;
  } else {
    bucket_up_to(base.totals.*bucket_series.at(name), parse_number(labels["le"])) += count;
  }
}

void undo_accumulation(histogram& times) {
  auto& counts = times.counts;
  // A bound that the text leaves out has the count of the one before.
  std::partial_sum(counts.begin(), counts.end(), counts.begin(), std::ranges::max);
  std::adjacent_difference(counts.begin(), counts.end(), counts.begin());
}

}  // namespace

base_totals base_totals::since(const base_totals& earlier) const {
  if (timeouts < earlier.timeouts) return *this;
  base_totals change = *this;
  change.timeouts -= earlier.timeouts;
  for (const auto& [name, times] : bucket_series) {
    if (!std::ranges::equal((change.*times).counts, (earlier.*times).counts,
                            std::greater_equal{})) {
      return *this;
    }
    change.*times -= earlier.*times;
  }
  return change;
}

pool_metrics parse_metrics(const std::string& text) {
  pool_metrics metrics;
  std::istringstream lines{text};
  std::size_t number = 1;
  try {
    for (std::string line; std::getline(lines, line); ++number) add_sample(metrics, line);
  } catch (const std::invalid_argument&) {
    throw std::runtime_error{"line " + std::to_string(number) + " isn't a valid sample"};
  }
  if (metrics.empty()) throw std::runtime_error{"it has none of copool's series"};
  for (auto& [name, base] : metrics) {
    for (const auto& [series, times] : bucket_series) undo_accumulation(base.totals.*times);
  }
  return metrics;
}

std::uint64_t& bucket_up_to(histogram& times, double seconds) {
  const std::chrono::microseconds bound{std::llround(std::clamp(seconds, 0.0, 1e6) * 1e6)};
  return times.counts.at(histogram::bucket_of(bound));
}

double p95_seconds(const histogram& times) {
  return std::chrono::duration<double>{times.quantile(0.95)}.count();
}

}  // namespace copool::cli
