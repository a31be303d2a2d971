#pragma once

// What the doctor reads from the server. The structs' members are its queries' columns.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace copool::cli {

struct session {
  static constexpr std::string_view hidden_state = "hidden";

  std::int32_t pid;
  std::string application;
  std::string user;
  std::string database;
  std::string state;
  // In this state, or for an active session in this statement.
  double seconds;
  double transaction_seconds;
  bool waits_for_lock;
  std::vector<std::int32_t> blocked_by;
  // Without its values.
  std::string statement;

  [[nodiscard]] bool is_hidden() const { return state == hidden_state; }
  [[nodiscard]] bool is_idle() const { return state == "idle"; }
  [[nodiscard]] bool is_idle_in_transaction() const { return state.starts_with("idle in"); }
  [[nodiscard]] bool is_busy() const { return !is_hidden() && !is_idle(); }
};

// A row of pg_stat_statements.
struct statement_totals {
  std::string id;
  std::int64_t calls;
  double seconds;
  // Without its values.
  std::string text;
};

struct timeout_setting {
  std::string name;
  // Empty for the value that the doctor's own session started with.
  std::string scope;
  std::string value;
};

struct server_facts {
  std::string host;
  std::string port;
  bool is_standby = false;
  // Why the primary, which may be another of the conninfo's hosts, wasn't reached.
  std::string missed_primary;
  int version = 0;
  std::size_t max_connections = 0;
  // Of them, for superusers and the like.
  std::size_t reserved_connections = 0;
  // Clients, but for the doctor.
  std::vector<session> sessions;
  std::vector<timeout_setting> timeouts;
  std::vector<statement_totals> statements;
  // Why `statements` is empty or incomplete.
  std::string statements_lack;
};

[[nodiscard]] server_facts read_server(const std::string& conninfo, std::chrono::seconds timeout);

}  // namespace copool::cli
