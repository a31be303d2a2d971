#include "pool/fleet/plan.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <tuple>
#include <utility>

namespace copool::detail {
namespace {

// PostgreSQL's own ceiling. This also catches a negative number that was converted.
constexpr std::size_t most_connections = 262'143;

base_config checked(base_config config) {
  const auto require = [&](bool holds, std::string_view field, std::string_view why) {
    if (!holds) throw bad_config(config.name, field, why);
  };
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (config.name.empty()) throw error{errc::bad_config, "a base's name is empty"};
  require(!has_nul(config.name), "name", "contains a NUL");
  require(config.min_size <= config.size, "min_size", "is greater than size");
  require(config.size > 0 || config.max_overflow > 0, "size",
          "and max_overflow are both 0, so there could be no connection");
  require(config.size <= most_connections, "size", "is over 262143, the most that a server allows");
  for (const auto& [field, count] : {std::pair{"max_overflow", config.max_overflow},
                                     std::pair{"max_dedicated", config.max_dedicated}}) {
    require(count <= most_connections || count == unlimited, field,
            "is over 262143, the most that a server allows, and is not copool::unlimited");
  }
  using named_time = std::pair<const char*, std::chrono::milliseconds>;
  for (const auto& [field, time] :
       std::initializer_list<named_time>{{"overflow_linger", config.overflow_linger},
                                         {"acquire_timeout", config.acquire_timeout},
                                         {"idle_timeout", config.idle_timeout},
                                         {"ping_after", config.ping_after},
                                         {"max_lifetime", config.max_lifetime},
                                         {"hold_warning", config.hold_warning},
                                         {"query_timeout", config.query_timeout}}) {
    require(time.count() >= 0, field, "is negative");
  }
  require(config.max_shared_queue > 0, "max_shared_queue", "must be positive");
  require(config.ping_timeout.count() > 0, "ping_timeout", "must be positive");
  require(config.max_replica_lag.count() > 0, "max_replica_lag", "must be positive");
  std::set<std::string_view> names;
  for (const replica_config& each : config.replicas) {
    require(!each.name.empty(), "replicas", "one has no name");
    require(names.insert(each.name).second, "replicas", "two are named \"" + each.name + '"');
    // libpq would fall back on its defaults, and so perhaps reach the primary.
    require(!each.conninfo.empty(), "replicas", '"' + each.name + "\" has no conninfo");
  }
  require(std::ranges::none_of(config.warm_up, has_nul), "warm_up", "contains a NUL");
  return config;
}

error bad_budget(std::string_view name, const std::string& why) {
  return {errc::bad_config, "budget \"" + std::string{name} + "\": " + why};
}

budget_caps caps_of(const std::vector<budget_config>& budgets) {
  budget_caps caps;
  for (const auto& [name, connections] : budgets) {
    if (name.empty()) throw bad_budget(name, "name: is empty");
    if (connections < 2 || connections > most_connections) {
      throw bad_budget(name, "connections: must be from 2 to 262143, and no base may have all");
    }
    if (!caps.emplace(name, connections).second) throw bad_budget(name, "name: is used twice");
  }
  return caps;
}

}  // namespace

base_plan::base_plan(base_config settings, std::string primary)
    : config{checked(std::move(settings))}, replica_of{std::move(primary)}, parameters{config} {
  for (const host_entry& each : parameters.hosts()) servers.push_back(each.key());
}

rules base_plan::pooled_rules(duration sweep_interval) const {
  return {.size = config.size,
          .min_size = config.min_size,
          .max_overflow = config.max_overflow,
          .overflow_linger = bounded(config.overflow_linger),
          .idle_timeout = bounded(config.idle_timeout),
          .ping_after = bounded(config.ping_after),
          .max_lifetime = bounded(config.max_lifetime),
          .hold_warning = bounded(config.hold_warning),
          .sweep_interval = sweep_interval};
}

// A dedicated connection is an overflow connection that serves one request.
rules base_plan::dedicated_rules(duration sweep_interval) const {
  return {.max_overflow = config.max_dedicated, .sweep_interval = sweep_interval};
}

bool base_plan::connects_like(const base_plan& earlier) const {
  const auto shaping = [](const base_plan& plan) {
    const base_config& of = plan.config;
    return std::tie(of.conninfo, of.settings, of.warm_up, of.statement_cache_size, of.pooler,
                    of.reset_session, plan.replica_of, plan.servers);
  };
  return shaping(*this) == shaping(earlier);
}

plan_list plan_base(base_config config) {
  const auto primary = std::make_shared<const base_plan>(std::move(config), "");
  plan_list plans{primary};
  for (const replica_config& each : primary->config.replicas) {
    base_config copy = primary->config;
    copy.name = primary->name_of(each);
    copy.conninfo = each.conninfo;
    copy.budget = each.budget;
    copy.replicas.clear();
    plans.push_back(std::make_shared<const base_plan>(std::move(copy), primary->config.name));
  }
  return plans;
}

fleet_plan plan_fleet(const pool_config& config) {
  if (config.sweep_interval.count() <= 0) {
    throw error{errc::bad_config, "sweep_interval: must be positive"};
  }
  fleet_plan whole{.bases = {},
                   .budgets = caps_of(config.budgets),
                   .sweep_interval = bounded(config.sweep_interval)};
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < config.bases.size(); ++i) {
    if (config.bases[i].name.empty()) {
      throw error{errc::bad_config, "bases[" + std::to_string(i) + "]: name: is empty"};
    }
    for (auto& each : plan_base(config.bases[i])) {
      if (!names.insert(each->config.name).second)
        throw bad_config(each->config.name, "name", "is used twice");
      whole.bases.push_back(std::move(each));
    }
  }
  check_budgets(whole.bases, whole.budgets);
  return whole;
}

void check_budgets(const plan_list& bases, const budget_caps& budgets) {
  struct demand {
    std::size_t reserved = 0;
    std::size_t unreserved = 0;  // Bases.
  };
  std::map<std::string_view, demand> demands;
  for (const auto& each : bases) {
    const base_config& config = each->config;
    if (config.budget.empty()) continue;
    const auto cap = budgets.find(config.budget);
    if (cap == budgets.end())
      throw bad_config(config.name, "budget", "there is none named \"" + config.budget + '"');
    if (config.min_size >= cap->second)
      throw bad_config(config.name, "min_size", "would take the whole of its budget");
    demand& sum = demands[config.budget];
    sum.reserved += config.min_size;
    if (config.min_size == 0) ++sum.unreserved;
    // A request may hold one of those bases while it asks for another.
    if (sum.reserved + std::min<std::size_t>(sum.unreserved, 2) > cap->second) {
      throw bad_budget(config.budget,
                       "connections: is too few for its bases' min_size, and one more for each of "
                       "up to two bases that have none");
    }
  }
}

}  // namespace copool::detail

void copool::validate(const pool_config& config) { std::ignore = detail::plan_fleet(config); }
