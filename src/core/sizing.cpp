#include <copool/sizing.hpp>

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

namespace copool {
namespace {

constexpr std::size_t largest_figure = 1'000'000;
// Keeps a quotient that is whole on paper from being rounded to its neighbour.
constexpr double rounding_slack = 1e-9;

void require_figure(bool holds, const std::string& otherwise) {
  if (!holds) throw error{errc::bad_argument, otherwise};
}

void require_count(const std::string& name, std::size_t count, std::size_t least) {
  require_figure(
      count >= least && count <= largest_figure,
      name + " must be from " + std::to_string(least) + " to " + std::to_string(largest_figure));
}

double seconds_per_statement(std::chrono::nanoseconds time) {
  require_figure(time.count() > 0 && time <= std::chrono::hours{24},
                 "the statement time must be above 0 and at most a day");
  return std::chrono::duration<double>{time}.count();
}

double claim_of(const consumer& each) { return static_cast<double>(each.instances) * each.weight; }

void check_consumers(const std::vector<consumer>& consumers) {
  std::set<std::string_view> names;
  for (const consumer& each : consumers) {
    require_figure(!each.name.empty(), "a consumer has no name");
    const std::string subject = "consumer \"" + each.name + "\": ";
    require_figure(names.insert(each.name).second, subject + "is listed twice");
    require_count(subject + "instances", each.instances, 1);
    require_count(subject + "max_instances", each.max_instances.value_or(each.instances),
                  each.instances);
    require_figure(each.weight > 0 && each.weight <= largest_figure,
                   subject + "weight must be above 0 and at most 1000000");
  }
}

consumer_share share_for(const consumer& each, double exact_share) {
  const auto total =
      std::max<std::size_t>(1, static_cast<std::size_t>(exact_share + rounding_slack));
  const auto per_instance = std::max<std::size_t>(1, total / each.instances);
  const std::size_t for_bursts = per_instance / 4;
  return {.name = each.name,
          .total = total,
          .per_instance = per_instance,
          .size = per_instance - for_bursts,
          .max_overflow = for_bursts,
          .opened = per_instance * each.instances,
          .opened_at_max_instances = per_instance * each.max_instances.value_or(each.instances)};
}

}  // namespace

supply_plan size_from_supply(const server_supply& supply) {
  require_count("cores", supply.cores, 1);
  require_count("disks", supply.disks, 0);
  check_consumers(supply.consumers);

  supply_plan plan{.capacity = 2 * supply.cores + supply.disks};
  require_figure(supply.reserved < plan.capacity,
                 "reserved must be less than the capacity of " + std::to_string(plan.capacity));
  plan.budget = plan.capacity - supply.reserved;

  double claims = 0;
  for (const consumer& each : supply.consumers) claims += claim_of(each);
  for (const consumer& each : supply.consumers) {
    const consumer_share& share = plan.consumers.emplace_back(
        share_for(each, static_cast<double>(plan.budget) * claim_of(each) / claims));
    plan.opened += share.opened;
    plan.opened_at_max_instances += share.opened_at_max_instances;
  }
  return plan;
}

demand_plan size_from_demand(const statement_demand& demand) {
  require_figure(demand.per_second > 0 && demand.per_second <= 1e9,
                 "the rate must be above 0 and at most 1000000000 a second");
  require_figure(demand.headroom_percent >= 0 && demand.headroom_percent <= 1000,
                 "the headroom must be from 0 to 1000 percent");
  const double busy = demand.per_second * seconds_per_statement(demand.statement_time);
  const double wanted = busy * (100 + demand.headroom_percent) / 100;
  const auto connections =
      std::max<std::size_t>(1, static_cast<std::size_t>(std::ceil(wanted - rounding_slack)));
  return {.connections = connections, .least_max_connections = (connections * 5 + 3) / 4};
}

double statements_per_second(std::size_t connections, std::chrono::nanoseconds statement_time) {
  return static_cast<double>(connections) / seconds_per_statement(statement_time);
}

}  // namespace copool
