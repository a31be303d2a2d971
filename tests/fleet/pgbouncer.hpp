#pragma once

#include "support/database.hpp"

#include <copool/testing.hpp>

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>

namespace fleet {

// A PgBouncer in front of a test's database, on a Unix socket. It ends with this process.
class pgbouncer {
 public:
  // `settings` are lines for its [pgbouncer] section.
  pgbouncer(const support::database& db, const std::string& settings);
  // In transaction mode, for the role `app` of a cluster.
  explicit pgbouncer(const copool::testing::server& server);
  pgbouncer(const pgbouncer&) = delete;
  pgbouncer& operator=(const pgbouncer&) = delete;
  ~pgbouncer();

  // For the database's own role.
  [[nodiscard]] const std::string& conninfo() const { return conninfo_; }
  [[nodiscard]] std::string host() const { return folder_.string(); }

 private:
  pgbouncer(std::uint16_t port, const std::string& dbname, const std::string& user,
            const std::string& settings);

  std::filesystem::path folder_;
  std::string conninfo_;
  pid_t process_ = 0;
};

}  // namespace fleet
