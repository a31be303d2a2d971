#pragma once

// Each command prints its result and returns the exit code, or throws.

#include <copool/sizing.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace copool::cli {

struct doctor_flags {
  std::string conninfo;
  std::optional<std::string> config;
  std::string environment;
  std::size_t processes = 1;
  std::optional<std::string> metrics;
  std::optional<std::string> baseline;
  std::optional<std::string> save;
  double stuck_after_seconds = 30;
  int timeout_seconds = 10;
  bool as_json = false;
};

struct size_flags {
  std::optional<std::size_t> cores;
  std::size_t disks = 0;
  std::size_t reserved = 0;
  std::vector<std::string> consumers;
  std::optional<double> rate;
  std::optional<double> statement_ms;
  double headroom_percent = statement_demand{}.headroom_percent;
  std::optional<std::size_t> max_connections;
  bool as_json = false;
};

struct config_flags {
  std::string file;
  std::string environment;
  bool skip_secrets = false;
};

[[nodiscard]] int run_doctor(const doctor_flags& flags);
// Throws errc::bad_argument for flags that make no sense.
[[nodiscard]] int run_size(const size_flags& flags);
[[nodiscard]] int run_config(const config_flags& flags);

}  // namespace copool::cli
