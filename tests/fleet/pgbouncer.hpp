#pragma once

#include "support/database.hpp"

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace fleet {

// A PgBouncer in front of a test's database, on a Unix socket. It ends with this process.
class pgbouncer {
 public:
  // `settings` are lines for its [pgbouncer] section.
  pgbouncer(const support::database& db, const std::string& settings);
  pgbouncer(const pgbouncer&) = delete;
  pgbouncer& operator=(const pgbouncer&) = delete;
  ~pgbouncer();

  // For the database's own role.
  [[nodiscard]] const std::string& conninfo() const { return conninfo_; }

 private:
  std::filesystem::path folder_;
  std::string conninfo_;
  pid_t process_ = 0;
};

}  // namespace fleet
