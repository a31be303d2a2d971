#pragma once

#include <array>
#include <copool/copool.hpp>
#include <cstdint>
#include <string>

#include "../support/scratch.hpp"

namespace erp {

/// Each company has a base of its name. In production that would be a database of its own.
inline constexpr std::array companies{"erp_north", "erp_south"};
inline constexpr int sessions = 5000;
inline constexpr int customers = 1000;

/// The demonstration's tables, in a new schema that lasts as long as this object.
class database {
 public:
  explicit database(const std::string& conninfo) : scratch_{conninfo} {}

  [[nodiscard]] const std::string& schema() const { return schema_; }
  [[nodiscard]] std::string session_table() const { return schema_ + ".session"; }
  [[nodiscard]] std::string customer_table(const std::string& company) const {
    return schema_ + '.' + company + "_customer";
  }
  [[nodiscard]] std::string order_table(const std::string& company) const {
    return schema_ + '.' + company + "_order";
  }

  void create_tables() {
    scratch_.execute("CREATE TABLE " + session_table() +
                     " (id int PRIMARY KEY, base text NOT NULL)");
    scratch_.execute(
        "INSERT INTO " + session_table() +
            " SELECT n, CASE n % 2 WHEN 0 THEN $1 ELSE $2 END FROM generate_series(1, $3::int) n",
        companies[0], companies[1], sessions);
    for (const auto* company : companies) {
      scratch_.execute("CREATE TABLE " + order_table(company) + " (customer int, amount int)");
      scratch_.execute("CREATE TABLE " + customer_table(company) +
                       " (id int PRIMARY KEY, owes bigint)");
      scratch_.execute(
          "INSERT INTO " + customer_table(company) + " SELECT generate_series(1, $1::int), 0",
          customers);
    }
  }

  std::int64_t stored_orders() {
    std::int64_t total = 0;
    for (const auto* company : companies) {
      total +=
          scratch_.execute("SELECT count(*) FROM " + order_table(company)).value<std::int64_t>();
    }
    return total;
  }

  /// How many more connections the server, the role and the database all allow.
  std::int64_t free_connections() {
    return scratch_
        .execute(R"(
      WITH used AS (SELECT usename, datname FROM pg_stat_activity WHERE datname IS NOT NULL)
      SELECT least(
        current_setting('max_connections')::int
          - current_setting('superuser_reserved_connections')::int
          - coalesce(current_setting('reserved_connections', true)::int, 0)
          - (SELECT count(*) FROM used),
        (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user)
          - (SELECT count(*) FROM used WHERE usename = session_user),
        (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())
          - (SELECT count(*) FROM used WHERE datname = current_database())))")
        .value<std::int64_t>();
  }

 private:
  demo::scratch scratch_;
  std::string schema_ = scratch_.add_schema();
};

}  // namespace erp
