#include "cli/consumers.hpp"
#include "cli/examination.hpp"

#include <copool/sizing.hpp>

#include <algorithm>
#include <map>

namespace copool::cli {
namespace {

std::size_t saturating_sum(std::size_t left, std::size_t right) {
  return left > unlimited - right ? unlimited : left + right;
}

std::size_t in_all_processes(const evidence& seen, std::size_t each) {
  return each > unlimited / seen.processes ? unlimited : each * seen.processes;
}

std::size_t most_of_all(const evidence& seen, const std::vector<known_pool>& pools) {
  std::map<std::string, std::size_t> by_budget;
  for (const known_pool& pool : pools) {
    by_budget[pool.budget] = saturating_sum(by_budget[pool.budget], pool.most());
  }
  std::size_t most = by_budget[""];
  for (const budget_config& budget : seen.config->budgets) {
    most = saturating_sum(most, std::min(by_budget[budget.name], budget.connections));
  }
  return in_all_processes(seen, most);
}

std::string limit_text(std::size_t most) { return most == unlimited ? "unlimited" : concat(most); }
json limit_json(std::size_t most) { return most == unlimited ? json{} : json(most); }

std::string subject_of(const pool_group& group) {
  const std::string first = "base " + in_quotes(group.members.front().name);
  const std::size_t others = group.members.size() - 1;
  return others == 0 ? first : concat(first, " (with ", counted(others, "other"), " alike)");
}

void report_pools(const evidence& seen, const consumers& all, step& done, symptoms& found) {
  std::vector<pool_group> groups;
  groups.reserve(all.groups.size());
  for (const auto& [number, group] : all.groups) groups.push_back(group);
  std::ranges::sort(groups, [](const pool_group& left, const pool_group& right) {
    return left.open != right.open ? left.open > right.open
                                   : left.members.front().name < right.members.front().name;
  });
  std::vector<std::string> lines;
  json& listed = done.figures["pools"] = json::array();
  for (const pool_group& group : groups) {
    std::size_t size = 0;
    std::size_t most = 0;
    std::size_t full_at = 0;
    json names = json::array();
    for (const known_pool& pool : group.members) {
      const std::size_t own_size = in_all_processes(seen, pool.base->size);
      const std::size_t own_most = in_all_processes(seen, pool.most());
      size = saturating_sum(size, own_size);
      most = saturating_sum(most, own_most);
      full_at = saturating_sum(full_at, own_size > 0 ? own_size : own_most);
      names.push_back(pool.name);
    }
    const std::string subject = subject_of(group);
    lines.push_back(concat(subject, ": ", group.open, " open, ", group.busy, " busy; size ", size,
                           ", with overflow ", limit_text(most)));
    listed.push_back({{"base", group.members.front().name},
                      {"bases", names},
                      {"open", group.open},
                      {"busy", group.busy},
                      {"size", size},
                      {"most", limit_json(most)}});
    if (group.busy >= full_at) {
      found.shortage.push_back(
          concat(subject, " has ", group.busy, " busy, with a size of ", size));
    }
    if (group.open > most) {
      found.advice.push_back(concat(subject, " has more connections than its limit of ", most,
                                    ". Each process has its own limits (see --processes), and "
                                    "dedicated connections come on top."));
    }
  }
  done.list(lines);
  if (all.pools_elsewhere > 0) {
    done.lines.push_back("on other servers: " + counted(all.pools_elsewhere, "base"));
  }
}

void report_unknown(const consumers& all, step& done) {
  std::multimap<std::size_t, std::string, std::greater<>> largest_first;
  for (const auto& [application, count] : all.unknown) largest_first.emplace(count, application);
  std::vector<std::string> lines;
  json& listed = done.figures["unknown_consumers"] = json::array();
  for (const auto& [count, application] : largest_first) {
    lines.push_back(
        concat("unknown consumer ", in_quotes(application), ": ", counted(count, "connection")));
    listed.push_back({{"application", application}, {"count", count}});
  }
  done.list(lines);
}

}  // namespace

step compare_with_limits(const evidence& seen, symptoms& found) {
  step done{.title = "The total against the limits"};
  const server_facts& server = seen.server;
  const std::size_t total = server.sessions.size();
  const std::string use = concat(total, " of max_connections ", server.max_connections, " open");
  done.lines.push_back(concat(use, "; ", server.reserved_connections, " are reserved"));
  done.figures["total"] = total;
  done.figures["max_connections"] = server.max_connections;
  if (seen.earlier) {
    done.lines.push_back(concat(seen.earlier->connections, " at ", seen.earlier->taken_at));
    done.figures["earlier_total"] = seen.earlier->connections;
  }
  if (total > usable_connections(server.max_connections)) {
    const auto forgotten = std::ranges::count_if(server.sessions, [&](const session& each) {
      return each.is_idle() && each.seconds > 20 * seen.stuck_after_seconds;
    });
    if (static_cast<std::size_t>(forgotten) > total / 2) {
      found.abandoned.push_back(concat(use, ", and ", forgotten, " of them idle for over ",
                                       duration_text(20 * seen.stuck_after_seconds)));
    }
    found.shortage.push_back(use + ", which is over 80%");
  }

  if (seen.config) {
    const consumers all = find_consumers(seen);
    report_pools(seen, all, done, found);
    report_unknown(all, done);
  } else {
    done.lacks.emplace_back("the configured pools, to name unknown consumers: give --config");
  }
  return done;
}

step examine_capacity(const evidence& seen, symptoms& found) {
  step done{.title = "Capacity"};
  const std::size_t usable = usable_connections(seen.server.max_connections);
  const std::size_t room = usable - std::min(usable, seen.server.sessions.size());
  done.lines.push_back(concat("80% of max_connections is ", usable, ": room for ", room, " more"));
  done.figures["usable"] = usable;
  done.figures["room"] = room;

  if (seen.config) {
    const std::size_t most = most_of_all(seen, find_consumers(seen).pools);
    done.lines.push_back(concat("the most that the pools can open, with --processes ",
                                seen.processes, ": ", limit_text(most)));
    done.figures["pools_can_open"] = limit_json(most);
    if (most > usable) {
      found.advice.emplace_back(
          "The pools can open more than 80% of max_connections. Give them a budget or lower "
          "limits (see `copool size`), or put PgBouncer in front.");
    }
  } else {
    done.lacks.emplace_back("what the pools can open: give --config");
  }
  if (!found.abandoned.empty() || !found.held.empty()) {
    done.lines.emplace_back("more connections won't help until the findings above are dealt with");
  }
  return done;
}

step check_timeouts(const evidence& seen, symptoms& found) {
  step done{.title = "The server's time-outs"};
  std::vector<timeout_setting> settings = seen.server.timeouts;
  const std::set<std::string> names{"idle_in_transaction_session_timeout", "statement_timeout"};
  for (const known_pool& pool : find_consumers(seen).pools) {
    for (const auto& [name, value] : pool.base->settings) {
      if (names.contains(name)) settings.push_back({name, "base " + in_quotes(pool.name), value});
    }
  }

  for (const std::string& name : names) {
    std::vector<std::string> lines;
    json& listed = done.figures[name] = json::array();
    bool set_anywhere = false;
    for (const timeout_setting& each : settings) {
      if (each.name != name) continue;
      const bool on = each.value.find_first_of("123456789") != std::string::npos;
      const bool bare = each.value.find_first_not_of("0123456789") == std::string::npos;
      const std::string value = on ? each.value + (bare ? "ms" : "") : "off";
      const std::string scope = each.scope.empty() ? "the doctor's role and database" : each.scope;
      lines.push_back(concat(name, " is ", value, " for ", scope));
      listed.push_back({{"scope", scope}, {"value", value}});
      set_anywhere = set_anywhere || on;
    }
    done.list(lines);
    if (set_anywhere) continue;
    found.advice.push_back("Set " + name +
                           ", in a base's settings or with ALTER ROLE, so that the server ends "
                           "what is stuck.");
  }
  return done;
}

}  // namespace copool::cli
