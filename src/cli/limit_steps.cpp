#include "cli/examination.hpp"
#include "cli/reader.hpp"

#include <copool/sizing.hpp>

#include <algorithm>
#include <iomanip>
#include <map>
#include <set>

namespace copool::cli {
namespace {

// A base or a replica of the configuration.
struct known_pool {
  std::string name;
  const base_config* base;
  std::string budget;
  std::size_t open = 0;
  std::size_t busy = 0;

  [[nodiscard]] std::size_t most() const {
    return base->max_overflow == unlimited ? unlimited : base->size + base->max_overflow;
  }
};

struct consumers {
  // Those that have connections here, or whose conninfo may lead here.
  std::vector<known_pool> pools;
  std::size_t pools_elsewhere = 0;
  std::map<std::string, std::size_t> unknown;
};

// The server keeps printable ASCII only, and 63 bytes of it.
std::string as_the_server_shows(const std::string& application, int version) {
  std::string shown;
  for (const char each : application) {
    if (each >= ' ' && each <= '~') {
      shown += each;
    } else {
      shown += version < 160000
                   ? "?"
                   : concat("\\x", std::hex, std::setfill('0'), std::setw(2), each & 0xFF);
    }
  }
  return shown.substr(0, 63);
}

std::string application_of(const known_pool& pool, const connection_options& options) {
  const auto& settings = pool.base->settings;
  if (settings.contains("application_name")) return settings.at("application_name");
  for (const char* keyword : {"application_name", "fallback_application_name"}) {
    if (options.contains(keyword)) return options.at(keyword);
  }
  return pool.name;
}

bool may_lead_to(const server_facts& server, connection_options options) {
  const auto lists = [&](const char* keyword, const std::string& item) {
    return concat(',', options[keyword], ',').find(concat(',', item, ',')) != std::string::npos;
  };
  // With no host, it is a local socket, a service or a secret that isn't at hand.
  return (options["host"].empty() && options["hostaddr"].empty()) ||
         ((lists("host", server.host) || lists("hostaddr", server.host)) &&
          lists("port", server.port));
}

consumers find_consumers(const evidence& seen) {
  consumers all;
  if (!seen.config) return all;
  std::multimap<std::string, const session*> unclaimed;
  for (const session& each : seen.server.sessions) unclaimed.emplace(each.application, &each);

  const auto add = [&](known_pool pool, const std::string& conninfo) {
    const connection_options options = options_of(conninfo);
    auto [next, end] = unclaimed.equal_range(
        as_the_server_shows(application_of(pool, options), seen.server.version));
    for (; next != end; next = unclaimed.erase(next)) {
      ++pool.open;
      if (next->second->is_busy()) ++pool.busy;
    }
    if (pool.open > 0 || may_lead_to(seen.server, options)) {
      all.pools.push_back(std::move(pool));
    } else {
      ++all.pools_elsewhere;
    }
  };
  for (const base_config& base : seen.config->bases) {
    add({base.name, &base, base.budget}, base.conninfo);
    for (const replica_config& replica : base.replicas) {
      add({base.name + '/' + replica.name, &base, replica.budget}, replica.conninfo);
    }
  }
  for (const auto& [application, each] : unclaimed) ++all.unknown[application];
  return all;
}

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

void report_pools(const evidence& seen, const consumers& all, step& done, symptoms& found) {
  std::vector<known_pool> pools = all.pools;
  std::ranges::sort(pools, [](const known_pool& left, const known_pool& right) {
    return left.open != right.open ? left.open > right.open : left.name < right.name;
  });
  std::vector<std::string> lines;
  json& listed = done.figures["pools"] = json::array();
  for (const known_pool& pool : pools) {
    const std::size_t size = in_all_processes(seen, pool.base->size);
    const std::size_t most = in_all_processes(seen, pool.most());
    const std::string subject = "base " + in_quotes(pool.name);
    lines.push_back(concat(subject, ": ", pool.open, " open, ", pool.busy, " busy; size ", size,
                           ", with overflow ", limit_text(most)));
    listed.push_back({{"base", pool.name},
                      {"open", pool.open},
                      {"busy", pool.busy},
                      {"size", size},
                      {"most", limit_json(most)}});
    if (pool.busy > 0 && pool.busy >= (size > 0 ? size : most)) {
      found.shortage.push_back(concat(subject, " has ", pool.busy, " busy, with a size of ", size));
    }
    if (pool.open > most) {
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
