#include "cli/examination.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace copool::cli {
namespace {

constexpr double long_p95_wait_seconds = 0.05;
// With fewer, the p95 is one request, such as the first, which had to connect.
constexpr std::uint64_t fewest_for_p95 = 20;
constexpr std::size_t slowest_shown = 5;

// A smaller change is noise.
bool has_slowed(double earlier_seconds, double seconds) {
  return seconds >= 2 * earlier_seconds && seconds - earlier_seconds >= 0.005;
}

void note_missing_metrics(const evidence& seen, step& done) {
  if (!seen.metrics.empty()) return;
  done.lacks.push_back("the pool's metrics: " +
                       (seen.metrics_failure.empty() ? "give --metrics" : seen.metrics_failure));
}

const base_totals* earlier_totals(const evidence& seen, const std::string& base) {
  return seen.earlier && seen.earlier->bases.contains(base) ? &seen.earlier->bases.at(base)
                                                            : nullptr;
}

base_totals recent_totals(const evidence& seen, const std::string& base) {
  const base_totals* earlier = earlier_totals(seen, base);
  const base_totals& all = seen.metrics.at(base).totals;
  return earlier != nullptr ? all.since(*earlier) : all;
}

void judge_waits(const std::string& subject, const base_metrics& now, const base_totals& recent,
                 symptoms& found) {
  const auto note = [&](std::vector<std::string>& reasons, bool applies, const std::string& what) {
    if (applies) reasons.push_back(subject + " has " + what);
  };
  if (now.failed_connects > 0 && now.in_use + now.idle + now.overflow == 0) {
    note(found.unconnected, now.waiting + recent.timeouts > 0,
         "no connection, after " + counted(now.failed_connects, "failed connect"));
    return;
  }
  const double wait = p95_seconds(recent.wait);
  note(found.held, now.long_holds > 0, counted(now.long_holds, "lease") + " past hold_warning");
  note(found.shortage, now.waiting > 0, counted(now.waiting, "request") + " waiting");
  note(found.shortage, recent.timeouts > 0, "had " + counted(recent.timeouts, "time-out"));
  note(found.shortage, wait > long_p95_wait_seconds && recent.wait.count() >= fewest_for_p95,
       "a p95 wait of " + duration_text(wait));
  note(found.shortage, now.in_use * 10 > now.limit * 9,
       concat(now.in_use, " of ", now.limit, " in use"));
}

// Leases that wait for something else last longer while their statements take as long as ever.
void compare_holds(const std::string& subject, const base_totals* earlier,
                   const base_totals& recent, symptoms& found) {
  if (earlier == nullptr || earlier->hold.count() == 0) return;
  const double before = p95_seconds(earlier->hold);
  const double p95 = p95_seconds(recent.hold);
  if (!has_slowed(before, p95)) return;
  found.slower.push_back(concat("leases last longer in ", subject, ": p95 ", duration_text(p95),
                                ", earlier ", duration_text(before)));
}

// Only the first few are printed, so those with the most trouble lead.
std::vector<std::string> worst_first(const evidence& seen) {
  std::multimap<std::tuple<std::uint64_t, std::uint64_t, double>, std::string, std::greater<>> all;
  for (const auto& [name, now] : seen.metrics) {
    const base_totals recent = recent_totals(seen, name);
    all.emplace(std::tuple{now.waiting, recent.timeouts, p95_seconds(recent.wait)}, name);
  }
  std::vector<std::string> names;
  names.reserve(all.size());
  for (auto& [trouble, name] : all) names.push_back(std::move(name));
  return names;
}

void compare_p95_statement_times(const evidence& seen, step& done, symptoms& found) {
  std::vector<std::string> lines;
  json& listed = done.figures["bases"] = json::array();
  for (const std::string& name : worst_first(seen)) {
    const histogram recent = recent_totals(seen, name).statement;
    if (recent.count() == 0) continue;
    const double p95 = p95_seconds(recent);
    std::string line = concat("base ", in_quotes(name), ": p95 ", duration_text(p95));
    json& figures = listed.emplace_back(json{{"base", name}, {"p95_seconds", p95}});
    if (const base_totals* earlier = earlier_totals(seen, name);
        earlier != nullptr && earlier->statement.count() > 0) {
      const double before = p95_seconds(earlier->statement);
      line += ", earlier " + duration_text(before);
      figures["earlier_p95_seconds"] = before;
      if (has_slowed(before, p95)) found.slower.push_back("statements slowed in " + line);
    }
    lines.push_back(std::move(line));
  }
  done.list(lines);
}

struct statement_trend {
  statement_totals recent;
  std::optional<double> earlier_mean{};

  [[nodiscard]] double mean() const { return recent.seconds / static_cast<double>(recent.calls); }
  [[nodiscard]] bool slowed() const { return earlier_mean && has_slowed(*earlier_mean, mean()); }
};

// The statements that have run since the earlier run, slowest first.
std::vector<statement_trend> statement_trends(const evidence& seen) {
  std::vector<statement_trend> trends;
  for (const statement_totals& now : seen.server.statements) {
    statement_trend trend{now};
    if (seen.earlier && seen.earlier->statements.contains(now.id)) {
      const statement_totals& earlier = seen.earlier->statements.at(now.id);
      if (earlier.calls > 0) trend.earlier_mean = statement_trend{earlier}.mean();
      // Lower counts mean that they were reset.
      if (earlier.calls > 0 && now.calls >= earlier.calls && now.seconds >= earlier.seconds) {
        trend.recent.calls -= earlier.calls;
        trend.recent.seconds -= earlier.seconds;
      }
    }
    if (trend.recent.calls > 0) trends.push_back(std::move(trend));
  }
  std::ranges::sort(trends, std::greater{}, &statement_trend::mean);
  return trends;
}

void list_slowest_statements(const evidence& seen, step& done, symptoms& found) {
  std::vector<std::string> lines;
  json& listed = done.figures["statements"] = json::array();
  for (const statement_trend& trend : statement_trends(seen)) {
    if (lines.size() >= slowest_shown && !trend.slowed()) continue;
    const statement_totals& each = trend.recent;
    const std::string query_id = each.id.substr(each.id.find('/') + 1);
    std::string line = "mean " + duration_text(trend.mean());
    json& figures = listed.emplace_back(json{{"queryid", query_id},
                                             {"statement", each.text},
                                             {"calls", each.calls},
                                             {"mean_seconds", trend.mean()}});
    if (trend.earlier_mean) {
      line += ", earlier " + duration_text(*trend.earlier_mean);
      figures["earlier_mean_seconds"] = *trend.earlier_mean;
    }
    line += concat(", ", counted(static_cast<std::size_t>(each.calls), "call"), ", queryid ",
                   query_id, ": ", each.text);
    if (trend.slowed()) found.slower.push_back("a statement slowed: " + line);
    lines.push_back(std::move(line));
  }
  done.list(lines);
}

}  // namespace

step examine_waits(const evidence& seen, symptoms& found) {
  step done{.title = "The pool's own wait"};
  note_missing_metrics(seen, done);
  if (!seen.metrics_failure.empty()) found.unseen.emplace_back("the metrics couldn't be read");

  std::vector<std::string> lines;
  json& listed = done.figures["bases"] = json::array();
  for (const std::string& name : worst_first(seen)) {
    const base_metrics& now = seen.metrics.at(name);
    const base_totals recent = recent_totals(seen, name);
    const std::string subject = "base " + in_quotes(name);
    lines.push_back(concat(subject, ": p95 wait ", duration_text(p95_seconds(recent.wait)),
                           ", p95 hold ", duration_text(p95_seconds(recent.hold)), ", ",
                           counted(recent.timeouts, "time-out"), "; now ", now.in_use, " of ",
                           now.limit, " in use, ", now.overflow, " overflow, ", now.waiting,
                           " waiting"));
    listed.push_back({{"base", name},
                      {"p95_wait_seconds", p95_seconds(recent.wait)},
                      {"p95_hold_seconds", p95_seconds(recent.hold)},
                      {"timeouts", recent.timeouts},
                      {"in_use", now.in_use},
                      {"idle", now.idle},
                      {"limit", now.limit},
                      {"overflow", now.overflow},
                      {"waiting", now.waiting},
                      {"long_holds", now.long_holds},
                      {"idle_in_transaction", now.idle_in_transaction}});
    judge_waits(subject, now, recent, found);
    compare_holds(subject, earlier_totals(seen, name), recent, found);
  }
  done.list(lines);
  if (!lines.empty() && !seen.earlier) {
    done.lines.emplace_back(
        "with no --baseline, times and time-outs are since the process started");
  }
  return done;
}

step examine_statements(const evidence& seen, symptoms& found) {
  step done{.title = "Statement time"};
  note_missing_metrics(seen, done);
  if (!seen.server.statements_lack.empty()) done.lacks.push_back(seen.server.statements_lack);
  if (!seen.earlier) {
    done.lacks.emplace_back(
        "an earlier run to compare with: --save one, and give it as --baseline");
  }
  compare_p95_statement_times(seen, done, found);
  list_slowest_statements(seen, done, found);
  return done;
}

}  // namespace copool::cli
