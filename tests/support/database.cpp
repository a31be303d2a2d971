#include "support/database.hpp"

#include <cstdlib>
#include <random>
#include <stdexcept>

namespace support {
namespace {

std::string server_conninfo() {
  const char* conninfo = std::getenv("COPOOL_TEST_CONNINFO");  // NOLINT(concurrency-mt-unsafe)
  if (conninfo == nullptr) throw std::runtime_error{"there is no server: use tests/run"};
  return std::string{conninfo} + " sslmode=disable gssencmode=disable";
}

std::string new_database_name() {
  // A process id would come round again in a long run, and the roles stay.
  std::random_device entropy;
  return "test_" + std::to_string(entropy()) + '_' + std::to_string(entropy());
}

constexpr const char* other_sessions =
    " FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    " AND backend_type = 'client backend' AND application_name <> 'observer'";

}  // namespace

observer::observer(const std::string& conninfo)
    : connection_{PQconnectdb((conninfo + " application_name=observer").c_str()), PQfinish} {
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw std::runtime_error{PQerrorMessage(connection_.get())};
  }
}

copool::result observer::run(const std::string& sql) {
  copool::result rows{PQexec(connection_.get(), sql.c_str())};
  const ExecStatusType status = PQresultStatus(rows.native_handle());
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return rows;
  throw std::runtime_error{sql + ": " + PQerrorMessage(connection_.get())};
}

database::database()
    : name_{new_database_name()}, outside_{server_conninfo()}, inside_{[this] {
        outside_.run("CREATE ROLE " + name_ + " LOGIN PASSWORD 'secret'");
        outside_.run("CREATE DATABASE " + name_ + " OWNER " + name_);
        return conninfo();
      }()} {}

database::~database() {
  try {
    outside_.run("DROP DATABASE " + name_ + " WITH (FORCE)");
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the server is throwaway.
  }
}

std::string database::conninfo() const { return server_conninfo() + " dbname=" + name_; }

std::string database::conninfo_as_role() const {
  return conninfo() + " user=" + name_ + " password=secret";
}

std::uint16_t database::port() const {
  const std::string text = conninfo();
  return static_cast<std::uint16_t>(std::stoi(text.substr(text.find("port=") + 5)));
}

std::int64_t database::backends(const std::string& condition) {
  return inside_.value(std::string{"SELECT count(*)"} + other_sessions + " AND " + condition);
}

void database::terminate_backends() {
  inside_.run(std::string{"SELECT pg_terminate_backend(pid)"} + other_sessions);
}

}  // namespace support
