#pragma once

#include "postgres/connection.hpp"

#include <copool/config.hpp>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace copool::detail {

[[nodiscard]] error bad_config(std::string_view base, std::string_view field, std::string_view why);

inline constexpr std::string_view settings_need_a_session =
    "a base's settings need a session, which it doesn't have behind a transaction pooler. Give "
    "them to each request, or use ALTER ROLE ... SET. If the pooler is in session mode, set the "
    "base's pooler to session";

// One entry of a conninfo's lists. libpq has a default for any part that is empty.
struct host_entry {
  std::string name;
  std::string address;
  std::string port;

  // The same for all bases that spell the server alike.
  [[nodiscard]] std::string key() const { return (name.empty() ? address : name) + ':' + port; }
  bool operator==(const host_entry&) const = default;
};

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
  // For each address: the user's connect_timeout, which libpq ignores when it is polled.
  [[nodiscard]] std::chrono::milliseconds timeout() const noexcept { return timeout_; }
  // The user's target_session_attrs, or empty.
  [[nodiscard]] const std::string& wanted_kind() const noexcept { return wanted_kind_; }
  [[nodiscard]] bool balances_load() const noexcept { return balances_load_; }
  // Whether its settings or options make each session read-only, which hides what the server is.
  [[nodiscard]] bool asks_for_read_only() const noexcept { return asks_for_read_only_; }
  // As the environment and the service file have them now. Can block on files, and throws
  // std::runtime_error.
  [[nodiscard]] std::vector<host_entry> hosts() const;

 private:
  std::vector<parameter> all_;
  std::chrono::milliseconds timeout_;
  std::string wanted_kind_;
  bool balances_load_ = false;
  bool asks_for_read_only_ = false;
};

// Can block on files, and on DNS unless there is a hostaddr.
[[nodiscard]] connection_handle start_connecting(
    const std::vector<connect_parameters::parameter>& parameters);

}  // namespace copool::detail
