#pragma once

#include "core/rules.hpp"
#include "postgres/conninfo.hpp"

#include <copool/config.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace copool::detail {

// A base's configuration, checked. A live change replaces it whole. A replica is a base of its own.
struct base_plan {
  // Throws errc::bad_config.
  base_plan(base_config settings, std::string primary);

  [[nodiscard]] rules pooled_rules(duration sweep_interval) const;
  [[nodiscard]] rules dedicated_rules(duration sweep_interval) const;
  // Whether a connection that was opened by `earlier` is as good as a new one.
  [[nodiscard]] bool connects_like(const base_plan& earlier) const;
  [[nodiscard]] std::string name_of(const replica_config& replica) const {
    return config.name + '/' + replica.name;
  }

  const base_config config;
  const std::string replica_of;
  const connect_parameters parameters;
  std::vector<std::string> servers;  // The keys of its hosts.
};

using plan_list = std::vector<std::shared_ptr<const base_plan>>;
using budget_caps = std::map<std::string, std::size_t, std::less<>>;

// All that a pool_config says of bases and budgets.
struct fleet_plan {
  plan_list bases;
  budget_caps budgets;
  duration sweep_interval{};
};

// These throw errc::bad_config.

// The base's plan, and then its replicas'.
[[nodiscard]] plan_list plan_base(base_config config);
[[nodiscard]] fleet_plan plan_fleet(const pool_config& config);
void check_budgets(const plan_list& bases, const budget_caps& budgets);

}  // namespace copool::detail
