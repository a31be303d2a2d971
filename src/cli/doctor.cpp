#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/input.hpp"
#include "cli/verdict.hpp"

#include <copool/config_file.hpp>

namespace copool::cli {
namespace {

evidence gather_evidence(const doctor_flags& flags) {
  const std::chrono::seconds timeout{flags.timeout_seconds};
  evidence seen;
  seen.processes = flags.processes;
  seen.stuck_after_seconds = flags.stuck_after_seconds;
  if (flags.config) {
    seen.config = load_config(*flags.config, flags.environment, missing_secret::leave_empty);
  }
  if (flags.baseline) seen.earlier = load_run(*flags.baseline);
  seen.server = read_server(flags.conninfo, timeout);
  // A program in trouble may not answer, and the server's side is still worth having.
  try {
    if (flags.metrics) seen.metrics = parse_metrics(read_file_or_url(*flags.metrics, timeout));
  } catch (const std::runtime_error& failure) {
    seen.metrics_failure = concat("--metrics couldn't be read: ", failure.what());
  }
  return seen;
}

json step_json(const step& done) {
  json all{{"title", done.title}, {"lacks", done.lacks}};
  all.update(done.figures);
  return all;
}

void print_report_json(const server_facts& server, const std::vector<step>& steps,
                       const step& timeouts, const verdict& reached) {
  json report{
      {"version", 1},
      {"server", {{"host", server.host}, {"port", server.port}, {"standby", server.is_standby}}},
      {"verdict", reached.name},
      {"summary", reached.summary},
      {"reasons", reached.reasons},
      {"actions", reached.actions}};
  for (const step& done : steps) report["steps"].push_back(step_json(done));
  report["timeouts"] = step_json(timeouts);
  print_json(report);
}

void print_step(const std::string& number, const step& done) {
  print_line(number + done.title);
  for (const std::string& line : done.lines) print_line("   " + line);
  for (const std::string& lack : done.lacks) print_line("   lacks " + lack);
  print_line();
}

void print_report_text(const server_facts& server, const std::vector<step>& steps,
                       const step& timeouts, const verdict& reached) {
  print_line(concat("Examined ", server.host, ", port ", server.port, ": ",
                    server.is_standby ? "a standby" : "a primary"));
  print_line();
  for (std::size_t i = 0; i < steps.size(); ++i) print_step(concat(i + 1, ". "), steps[i]);
  print_step("", timeouts);
  step conclusion{.title = concat("Verdict: ", reached.summary)};
  conclusion.list(reached.reasons);
  print_step("", conclusion);
  print_line(reached.actions.empty() ? "There is nothing to do." : "What to do");
  for (const std::string& action : reached.actions) print_line("   " + action);
}

}  // namespace

int run_doctor(const doctor_flags& flags) {
  const evidence seen = gather_evidence(flags);
  symptoms found;
  // A primary that is down or full is what the doctor is called for, and a standby doesn't show it.
  if (!seen.server.missed_primary.empty()) {
    found.unseen.push_back("no host that takes writes was reached: " + seen.server.missed_primary);
  }
  std::vector<step> steps;
  for (const auto take : {count_sessions, find_oldest_sessions, compare_with_limits, examine_waits,
                          examine_statements, examine_capacity}) {
    steps.push_back(take(seen, found));
  }
  const step timeouts = check_timeouts(seen, found);
  const verdict reached = judge(found);
  (flags.as_json ? print_report_json : print_report_text)(seen.server, steps, timeouts, reached);

  if (flags.save) {
    if (!seen.metrics_failure.empty()) {
      throw std::runtime_error{"the run wasn't saved: " + seen.metrics_failure};
    }
    save_run(*flags.save, seen.server, seen.metrics);
  }
  return reached.exit_code;
}

}  // namespace copool::cli
