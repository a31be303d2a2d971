#pragma once

#include "support/fixture.hpp"

#include <copool/testing.hpp>

#include <string>

namespace fleet {

// A primary with a table `item`, and a standby that has it too.
struct cluster {
  copool::testing::server primary;
  copool::testing::server standby = [this] {
    run(primary,
        "CREATE TABLE item (id int); CREATE ROLE app LOGIN PASSWORD 'secret';"
        "GRANT ALL ON item TO app");
    return copool::testing::server::standby_of(primary);
  }();

  static copool::result run(const copool::testing::server& on, const std::string& sql) {
    return support::observer{on.conninfo()}.run(sql);
  }
  // Makes it read-only. Its sockets stay open, and its pings still pass.
  static void fence(const copool::testing::server& old) {
    run(old, "ALTER SYSTEM SET default_transaction_read_only = on");
    run(old, "SELECT pg_reload_conf()");
    support::block_until([&] {
      return run(old, "SHOW default_transaction_read_only").value<std::string>() == "on";
    });
  }
  // For a role with no privileges.
  static std::string conninfo(const copool::testing::server& of) {
    return of.conninfo() + " user=app password=secret";
  }
  static std::string conninfo(std::uint16_t first_port, std::uint16_t second_port) {
    return "host=127.0.0.1,127.0.0.1 user=app password=secret dbname=postgres port=" +
           std::to_string(first_port) + ',' + std::to_string(second_port);
  }
};

inline constexpr const char* port_sql = "SELECT inet_server_port()";

}  // namespace fleet
