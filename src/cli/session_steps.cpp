#include "cli/examination.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <set>

namespace copool::cli {
namespace {

std::size_t note_hidden_sessions(const evidence& seen, step& done) {
  const auto hidden =
      static_cast<std::size_t>(std::ranges::count_if(seen.server.sessions, &session::is_hidden));
  if (hidden > 0) {
    done.lacks.push_back("the privilege to see the state of " + counted(hidden, "connection") +
                         ": GRANT pg_monitor, and keep track_activities on");
  }
  return hidden;
}

std::string session_line(const session& each) {
  std::string line = concat("pid ", each.pid, ", ", in_quotes(each.application), ", ", each.state,
                            " for ", duration_text(each.seconds));
  if (each.waits_for_lock) line += ", waiting for a lock";
  for (const std::int32_t pid : each.blocked_by) line += concat(", behind pid ", pid);
  return each.statement.empty() ? line : line + ": " + each.statement;
}

json session_json(const session& each) {
  return {{"pid", each.pid},
          {"application", each.application},
          {"user", each.user},
          {"database", each.database},
          {"state", each.state},
          {"seconds", each.seconds},
          {"transaction_seconds", each.transaction_seconds},
          {"blocked_by", each.blocked_by},
          {"statement", each.statement}};
}

// Lists the sessions that are `stuck`, and gives them as one reason.
template <class Predicate>
void report_stuck(const evidence& seen, step& done, const char* key, const std::string& how,
                  std::vector<std::string>& reasons, Predicate stuck) {
  std::vector<std::string> lines;
  json& listed = done.figures[key] = json::array();
  for (const session& each : seen.server.sessions) {
    if (!stuck(each)) continue;
    lines.push_back("  " + session_line(each));
    listed.push_back(session_json(each));
  }
  const std::string summary = concat(counted(lines.size(), "connection"), ' ', how, " for over ",
                                     seen.stuck_after_seconds, " s");
  done.lines.push_back(summary);
  done.list(lines);
  if (lines.empty()) return;
  reasons.push_back(concat(summary, ", first pid ", listed[0]["pid"], " of ",
                           in_quotes(listed[0]["application"].get<std::string>())));
}

}  // namespace

step count_sessions(const evidence& seen, symptoms& found) {
  step done{.title = "Connections by state and application"};
  if (const std::size_t hidden = note_hidden_sessions(seen, done); hidden > 0) {
    found.unseen.push_back("the state of " + counted(hidden, "connection") + " is hidden");
  }
  std::map<std::pair<std::string, std::string>, std::size_t> counts;
  for (const session& each : seen.server.sessions) ++counts[{each.state, each.application}];
  std::multimap<std::size_t, std::pair<std::string, std::string>, std::greater<>> largest_first;
  for (const auto& [group, count] : counts) largest_first.emplace(count, group);

  std::vector<std::string> lines;
  json& groups = done.figures["connections"] = json::array();
  for (const auto& [count, group] : largest_first) {
    const auto& [state, application] = group;
    lines.push_back(concat(std::setw(4), count, "  ", std::left, std::setw(21), state + "  ",
                           in_quotes(application)));
    groups.push_back({{"state", state}, {"application", application}, {"count", count}});
  }
  done.list(lines);
  if (lines.empty()) done.lines.emplace_back("none but the doctor's own");
  return done;
}

step find_oldest_sessions(const evidence& seen, symptoms& found) {
  step done{.title = "The oldest in each state"};
  note_hidden_sessions(seen, done);
  std::set<std::string> states;
  json& oldest = done.figures["oldest"] = json::array();
  for (const session& each : seen.server.sessions) {
    if (each.is_hidden() || !states.insert(each.state).second) continue;
    done.lines.push_back(session_line(each));
    oldest.push_back(session_json(each));
  }

  const double limit = seen.stuck_after_seconds;
  const auto abandoned = [&](const session& each) {
    return each.is_idle_in_transaction() && each.seconds > limit;
  };
  report_stuck(seen, done, "idle_in_transaction", "idle in a transaction", found.abandoned,
               abandoned);
  report_stuck(seen, done, "long_running", "busy with one statement or transaction", found.held,
               [&](const session& each) {
                 return each.is_busy() && !abandoned(each) &&
                        std::max(each.seconds, each.transaction_seconds) > limit;
               });
  return done;
}

}  // namespace copool::cli
