#pragma once

#include "cli/metrics.hpp"
#include "cli/output.hpp"
#include "cli/saved_run.hpp"
#include "cli/server.hpp"

#include <copool/config.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace copool::cli {

// All that the doctor has to go on.
struct evidence {
  server_facts server;
  std::optional<pool_config> config;
  std::size_t processes = 1;
  pool_metrics metrics;
  // Why the metrics that were asked for couldn't be read.
  std::string metrics_failure;
  std::optional<saved_run> earlier;
  double stuck_after_seconds = 0;
};

// What the steps have found, as reasons for a verdict.
struct symptoms {
  std::vector<std::string> abandoned;
  std::vector<std::string> held;
  // They count as holding connections only when there is a shortage.
  std::vector<std::string> slower;
  std::vector<std::string> shortage;
  // Bases whose requests wait because connects fail, which no larger pool cures.
  std::vector<std::string> unconnected;
  // What keeps a cause from being ruled out.
  std::vector<std::string> unseen;
  // Worth doing whatever the verdict.
  std::vector<std::string> advice;
};

struct step {
  // A list in the text stops after this many. The JSON has them all.
  static constexpr std::size_t most_listed = 10;

  std::string title{};
  std::vector<std::string> lines{};
  // The inputs and privileges that it would take to do more.
  std::vector<std::string> lacks{};
  json figures = json::object();

  void list(const std::vector<std::string>& items) {
    for (std::size_t i = 0; i < items.size() && i < most_listed; ++i) lines.push_back(items[i]);
    if (items.size() > most_listed) {
      lines.push_back(concat("and ", items.size() - most_listed, " more (see --json)"));
    }
  }
};

// The steps, in their order.
[[nodiscard]] step count_sessions(const evidence& seen, symptoms& found);
[[nodiscard]] step find_oldest_sessions(const evidence& seen, symptoms& found);
[[nodiscard]] step compare_with_limits(const evidence& seen, symptoms& found);
[[nodiscard]] step examine_waits(const evidence& seen, symptoms& found);
[[nodiscard]] step examine_statements(const evidence& seen, symptoms& found);
[[nodiscard]] step examine_capacity(const evidence& seen, symptoms& found);
[[nodiscard]] step check_timeouts(const evidence& seen, symptoms& found);

}  // namespace copool::cli
