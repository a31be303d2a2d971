#include "cli/command.hpp"

#include <copool/sizing.hpp>

#include <numeric>
#include <random>

using Catch::Contains;
using support::run_copool;

namespace {

const support::arguments eight_cores{"size", "--cores", "8", "--disks", "0", "--reserved", "5"};

}  // namespace

TEST_CASE("size divides the supply by instances times weight") {
  support::arguments flags{"--consumer", "api:6:3",  "--consumer",     "worker:4:2",
                           "--consumer", "cron:1:1", "--statement-ms", "5"};
  CHECK_THAT(run_copool(eight_cores, flags).out,
             Contains("budget 11") && Contains("size = 1, max_overflow = 0") &&
                 Contains("1400 on its share, 1200 on what it opens") &&
                 Contains("worker opens 4") && !Contains("PgBouncer"));

  flags.emplace_back("--json");
  const auto plan = run_copool(eight_cores, flags).json();
  const auto column = [&](const char* key) {
    std::vector<int> values;
    for (const auto& each : plan.at("consumers")) values.push_back(each.at(key));
    return values;
  };
  CHECK(plan.at("budget") == 11);
  CHECK(column("total") == std::vector{7, 3, 1});
  CHECK(column("per_instance") == std::vector{1, 1, 1});
  CHECK(column("share_per_second")[0] == 1400);
  CHECK(column("opened_per_second")[0] == 1200);
  CHECK(plan.at("fits") == true);
}

TEST_CASE("size points to PgBouncer when minimums or autoscaling exceed the budget") {
  CHECK_THAT(
      run_copool(eight_cores, {"--consumer", "api:12:1"}).out,
      Contains("minimum of one per instance, the consumers open 12") && Contains("PgBouncer"));
  CHECK_THAT(run_copool(eight_cores, {"--consumer", "api:2:1:3"}).out,
             Contains("autoscaling") && Contains("open 15") && Contains("PgBouncer") &&
                 !Contains("minimum"));
}

TEST_CASE("size checks the demand against 80% of max_connections") {
  const support::arguments demand{"size", "--rate", "2000", "--statement-ms", "50", "--json"};
  const auto plan = run_copool(demand, {"--max-connections", "138"}).json();
  CHECK(plan.at("connections") == 110);
  CHECK(plan.at("least_max_connections") == 138);
  CHECK(plan.at("fits") == true);
  CHECK(run_copool(demand, {"--max-connections", "137"}).json().at("fits") == false);
  CHECK(run_copool(demand, {"--headroom", "0"}).json().at("connections") == 100);
  CHECK(run_copool(demand, {"--cores", "8"}).json().at("fits") == false);
}

TEST_CASE("sizing agrees with whole-number arithmetic") {
  std::mt19937 random{3};
  const auto up_to = [&](std::size_t most) { return 1 + random() % most; };
  for (int round = 0; round < 1000; ++round) {
    copool::server_supply supply{.cores = 2 + up_to(64), .disks = up_to(4), .reserved = up_to(5)};
    std::vector<std::size_t> claims;
    for (std::size_t left = up_to(4); left > 0; --left) {
      const std::size_t instances = up_to(6);
      const std::size_t tenths = up_to(30);
      supply.consumers.push_back(
          {std::to_string(left), instances, static_cast<double>(tenths) / 10});
      claims.push_back(instances * tenths);
    }
    const copool::supply_plan plan = copool::size_from_supply(supply);
    const std::size_t all = std::accumulate(claims.begin(), claims.end(), std::size_t{0});
    for (std::size_t i = 0; i < claims.size(); ++i) {
      const copool::consumer_share& share = plan.consumers.at(i);
      REQUIRE(share.total == std::max<std::size_t>(1, plan.budget * claims[i] / all));
      REQUIRE(share.size >= 1);
      REQUIRE(share.size + share.max_overflow ==
              std::max<std::size_t>(1, share.total / supply.consumers[i].instances));
    }

    const std::size_t rate = 100 * up_to(100);
    const std::size_t ms = up_to(200);
    const copool::demand_plan need =
        copool::size_from_demand({static_cast<double>(rate), std::chrono::milliseconds{ms}});
    REQUIRE(need.connections == (rate * ms * 11 + 9999) / 10'000);
    REQUIRE(copool::usable_connections(need.least_max_connections) >= need.connections);
    REQUIRE(copool::usable_connections(need.least_max_connections - 1) < need.connections);
  }
}
