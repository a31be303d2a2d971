#pragma once

#include <copool/histogram.hpp>

#include <cstdint>
#include <map>
#include <string>

namespace copool::cli {

// Counted since the process started, over all labels.
struct base_totals {
  histogram wait{};
  histogram hold{};
  histogram statement{};
  std::uint64_t timeouts = 0;

  // What has happened since, or all of it if the process has restarted.
  [[nodiscard]] base_totals since(const base_totals& earlier) const;
};

struct base_metrics {
  base_totals totals{};
  std::uint64_t in_use = 0;
  std::uint64_t idle = 0;
  std::uint64_t overflow = 0;
  std::uint64_t limit = 0;
  std::uint64_t waiting = 0;
  std::uint64_t long_holds = 0;
  std::uint64_t idle_in_transaction = 0;
  std::uint64_t failed_connects = 0;
};

using pool_metrics = std::map<std::string, base_metrics>;

// Reads the monitor's series out of Prometheus text. Throws std::runtime_error.
[[nodiscard]] pool_metrics parse_metrics(const std::string& text);

// The bucket for times up to this bound, which may be infinite.
[[nodiscard]] std::uint64_t& bucket_up_to(histogram& times, double seconds);
[[nodiscard]] double p95_seconds(const histogram& times);

}  // namespace copool::cli
