#pragma once

#include "postgres/connection.hpp"

#include <copool/config.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace copool::detail {

[[nodiscard]] error bad_config(std::string_view base, std::string_view field, std::string_view why);

// How to connect to a base: its conninfo, with the pool's defaults and the base's settings. These
// travel as start-up options, so that RESET ALL returns to them at no cost.
class connect_parameters {
 public:
  // Throws errc::bad_config, with no part of a password in it.
  explicit connect_parameters(const base_config& base);

  struct parameter {
    std::string keyword;
    std::string value;
  };

  // Of two with the same keyword, the later counts.
  [[nodiscard]] const std::vector<parameter>& all() const noexcept { return all_; }
  // The user's connect_timeout, which libpq ignores when it is polled.
  [[nodiscard]] std::optional<std::chrono::seconds> timeout() const noexcept { return timeout_; }

 private:
  std::vector<parameter> all_;
  std::optional<std::chrono::seconds> timeout_;
};

// Can block on files and on DNS.
[[nodiscard]] connection_handle start_connecting(
    const std::vector<connect_parameters::parameter>& parameters);

}  // namespace copool::detail
