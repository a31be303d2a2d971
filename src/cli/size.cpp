#include "cli/commands.hpp"
#include "cli/output.hpp"

#include <copool/sizing.hpp>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <regex>

namespace copool::cli {
namespace {

struct sizing_report {
  json figures = json::object();
  std::vector<std::string> lines;
  std::vector<std::string> warnings;
  bool fits = true;

  void exceed(const std::string& how) {
    fits = false;
    warnings.push_back(how);
  }
};

consumer parse_consumer(const std::string& text) {
  const std::regex form{R"(([^:]+):(\d{1,9}):(\d{1,9}(?:\.\d{1,9})?)(?::(\d{1,9}))?)"};
  std::smatch parts;
  if (text.size() > 1000 || !std::regex_match(text, parts, form)) {
    throw error{errc::bad_argument,
                "--consumer " + in_quotes(text) +
                    " isn't NAME:INSTANCES:WEIGHT[:MAX_INSTANCES], as in api:6:3"};
  }
  consumer parsed{parts.str(1), std::stoul(parts.str(2)), std::stod(parts.str(3))};
  if (parts[4].matched) parsed.max_instances = std::stoul(parts.str(4));
  return parsed;
}

// The library refuses what is out of range; this only keeps the conversion defined.
std::chrono::nanoseconds statement_time_of(const size_flags& flags) {
  const double ms = *flags.statement_ms > 0 ? std::min(*flags.statement_ms, 1e9) : 0;
  return std::chrono::nanoseconds{std::llround(ms * 1e6)};
}

void add_share(const size_flags& flags, const consumer_share& share, sizing_report& report) {
  json figures{{"name", share.name},
               {"total", share.total},
               {"per_instance", share.per_instance},
               {"size", share.size},
               {"max_overflow", share.max_overflow},
               {"opened", share.opened},
               {"opened_at_max_instances", share.opened_at_max_instances}};
  report.lines.push_back(concat(share.name, ": a share of ", share.total, ", ", share.per_instance,
                                " per instance, ", share.opened, " opened"));
  report.lines.push_back(concat("  size = ", share.size, ", max_overflow = ", share.max_overflow));
  if (flags.statement_ms) {
    const auto rate = [&](std::size_t connections) {
      return std::llround(statements_per_second(connections, statement_time_of(flags)));
    };
    figures["share_per_second"] = rate(share.total);
    figures["opened_per_second"] = rate(share.opened);
    report.lines.push_back(concat("  statements a second: ", rate(share.total), " on its share, ",
                                  rate(share.opened), " on what it opens"));
  }
  if (share.opened > share.total) {
    report.warnings.push_back(concat(share.name, " opens ", share.opened,
                                     " at one per instance, more than its share of ", share.total,
                                     '.'));
  }
  report.figures["consumers"].push_back(std::move(figures));
}

std::size_t add_supply(const size_flags& flags, sizing_report& report) {
  server_supply supply{.cores = *flags.cores, .disks = flags.disks, .reserved = flags.reserved};
  for (const std::string& each : flags.consumers) supply.consumers.push_back(parse_consumer(each));
  const supply_plan plan = size_from_supply(supply);

  report.figures.update({{"capacity", plan.capacity},
                         {"budget", plan.budget},
                         {"opened", plan.opened},
                         {"opened_at_max_instances", plan.opened_at_max_instances},
                         {"consumers", json::array()}});
  report.lines.push_back(concat("capacity ", plan.capacity, " = 2 x ",
                                counted(supply.cores, "core"), " + ",
                                counted(supply.disks, "disk")));
  report.lines.push_back(
      concat("budget ", plan.budget, " = capacity - ", supply.reserved, " reserved"));
  for (const consumer_share& share : plan.consumers) add_share(flags, share, report);

  const auto check = [&](const char* when, std::size_t opened) {
    if (opened <= plan.budget) return;
    report.exceed(
        concat(when, ", the consumers open ", opened, ", over the budget of ", plan.budget, '.'));
  };
  check("With the minimum of one per instance", plan.opened);
  if (plan.opened_at_max_instances > plan.opened) {
    check("When autoscaling runs the most instances", plan.opened_at_max_instances);
  }
  if (flags.max_connections &&
      plan.opened_at_max_instances > usable_connections(*flags.max_connections)) {
    report.exceed("The consumers can open more than 80% of max_connections.");
  }
  return plan.budget;
}

std::size_t add_demand(const size_flags& flags, sizing_report& report) {
  const demand_plan plan =
      size_from_demand({*flags.rate, statement_time_of(flags), flags.headroom_percent});
  report.figures.update(
      {{"connections", plan.connections}, {"least_max_connections", plan.least_max_connections}});
  report.lines.push_back(concat(std::setprecision(10), *flags.rate, " statements a second at ",
                                *flags.statement_ms, " ms, plus ", flags.headroom_percent,
                                "%, need ", counted(plan.connections, "connection")));
  report.lines.push_back(
      concat("to keep within 80%, max_connections must be at least ", plan.least_max_connections));
  if (flags.max_connections && *flags.max_connections < plan.least_max_connections) {
    report.exceed(concat("The demand of ", plan.connections, " is over ",
                         usable_connections(*flags.max_connections),
                         ", which is 80% of max_connections."));
  }
  return plan.connections;
}

}  // namespace

int run_size(const size_flags& flags) {
  if (!flags.cores && !flags.rate) {
    throw error{
        errc::bad_argument,
        "give --cores to size from supply, or --rate and --statement-ms to size from demand"};
  }
  sizing_report report;
  const std::size_t budget = flags.cores ? add_supply(flags, report) : 0;
  const std::size_t needed = flags.rate ? add_demand(flags, report) : 0;
  if (flags.cores && needed > budget) {
    report.exceed(concat("The demand of ", needed, " is over the budget of ", budget,
                         ". It takes faster statements, replicas or a larger server."));
  }
  if (!report.fits) {
    report.warnings.emplace_back(
        "PgBouncer in transaction mode lets many clients share fewer server connections.");
  }

  if (flags.as_json) {
    report.figures.update({{"fits", report.fits}, {"warnings", report.warnings}});
    print_json(report.figures);
    return 0;
  }
  for (const std::string& line : report.lines) print_line(line);
  if (!report.warnings.empty()) print_line();
  for (const std::string& warning : report.warnings) print_line(warning);
  return 0;
}

}  // namespace copool::cli
