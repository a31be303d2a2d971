#pragma once

#include "postgres/connect_failure.hpp"
#include "postgres/connection.hpp"
#include "postgres/conninfo.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <variant>

// Finding a server among a conninfo's hosts and their addresses. It blocks its thread.

namespace copool::detail {

enum class dial_purpose : unsigned char {
  serve,
  ask_all,     // Only to learn which server takes writes.
  ask_others,  // The same, but not at the favourite's host.
};

struct dial_order {
  const connect_parameters& parameters;
  std::optional<std::string> password;
  std::optional<host_entry> favourite;  // Tried first.
  dial_purpose purpose = dial_purpose::serve;
  // Unless the conninfo says what kind of server it wants, several hosts must give a writable one,
  // and one host's several addresses should.
  bool wants_primary = false;
  int stop = -1;  // As in `patience`. It doesn't interrupt a DNS look-up.
  std::size_t statement_cache_size = 0;
};

// What a new connection has learnt of its server.
struct server_facts {
  host_entry place;
  std::string started_at;  // With the place, it tells two servers apart.
  std::size_t max_connections = 0;
  bool is_standby = false;
  bool is_read_only = false;  // The session is, perhaps by the base's own wish.
  bool is_writable = false;   // As far as that wish lets it be seen.
  bool has_pooler = false;
  bool rounds_floats = false;  // It is the one output setting that the server doesn't report.
};

struct answered_call {
  std::unique_ptr<connection> link;
  server_facts server;
};

[[nodiscard]] std::variant<answered_call, connect_failure> dial(const dial_order& order);

}  // namespace copool::detail
