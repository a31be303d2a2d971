#include "cli/server.hpp"

#include "cli/output.hpp"
#include "cli/reader.hpp"
#include "cli/statement_text.hpp"

namespace copool::cli {
namespace {

// Without the privilege, backend_type is null too. Only clients have both a user and a database.
constexpr const char* sessions_query = R"(
  SELECT pid, coalesce(application_name, ''), coalesce(usename::text, ''),
         coalesce(datname::text, ''),
         CASE WHEN backend_type IS NULL OR state = 'disabled' THEN 'hidden'
              ELSE coalesce(state, 'starting') END,
         greatest(extract(epoch FROM now() - state_change), 0)::float8,
         greatest(extract(epoch FROM now() - xact_start), 0)::float8,
         coalesce(wait_event_type = 'Lock', false),
         CASE WHEN wait_event_type = 'Lock' THEN pg_blocking_pids(pid) ELSE '{}' END,
         coalesce(query, '')
  FROM pg_stat_activity
  WHERE pid <> pg_backend_pid()
    AND coalesce(backend_type = 'client backend', usesysid IS NOT NULL AND datid IS NOT NULL)
  ORDER BY 6 DESC, pid)";

constexpr const char* limits_query = R"(
  SELECT current_setting('max_connections')::int,
         current_setting('superuser_reserved_connections')::int
           + coalesce(current_setting('reserved_connections', true)::int, 0))";

// reset_val is the value before the reader's own SET.
constexpr const char* timeouts_query = R"(
  WITH wanted(name) AS (VALUES ('statement_timeout'), ('idle_in_transaction_session_timeout'))
  SELECT name, '', reset_val FROM pg_settings JOIN wanted USING (name)
  UNION ALL
  SELECT name,
         coalesce(nullif(concat_ws(' in ', 'role ' || rolname, 'database ' || datname), ''),
                  'every role'),
         split_part(setting, '=', 2)
  FROM pg_db_role_setting
    CROSS JOIN unnest(setconfig) setting
    JOIN wanted ON name = split_part(setting, '=', 1)
    LEFT JOIN pg_roles ON pg_roles.oid = setrole
    LEFT JOIN pg_database ON pg_database.oid = setdatabase
  ORDER BY 1, 2)";

constexpr const char* statements_schema_query = R"(
  SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_stat_statements')";

void read_statements(reader& server, server_facts& facts) {
  const result schema = server.query(statements_schema_query);
  if (schema.empty()) {
    facts.statements_lack =
        "pg_stat_statements in this database: add it to shared_preload_libraries, and run CREATE "
        "EXTENSION pg_stat_statements";
    return;
  }
  // Other roles' rows have a null id, unless the role may see them.
  const result rows =
      server.query(concat("SELECT coalesce(dbid || '/' || queryid, ''), sum(calls)::int8,"
                          " sum(total_exec_time) / 1000, coalesce(min(left(query, 400)), '') FROM ",
                          schema.value<std::string>(), ".pg_stat_statements WHERE calls > 0 AND",
                          " strpos(coalesce(query, ''), '", reader::mark, "') = 0 GROUP BY 1"));
  for (statement_totals each : rows.as<statement_totals>()) {
    if (each.id.empty()) {
      facts.statements_lack = "the privilege to see other roles' statements: GRANT pg_monitor";
      continue;
    }
    each.text = without_values(each.text);
    facts.statements.push_back(std::move(each));
  }
}

}  // namespace

server_facts read_server(const std::string& conninfo, std::chrono::seconds timeout) {
  reader server{conninfo, timeout};
  server_facts facts;
  facts.host = PQhost(server.connection());
  facts.port = PQport(server.connection());
  facts.is_standby = server.query("SELECT pg_is_in_recovery()").value<bool>();
  facts.missed_primary = server.missed_primary();
  facts.version = PQserverVersion(server.connection());

  const auto [most, reserved] = server.query(limits_query)[0].as<std::int32_t, std::int32_t>();
  facts.max_connections = static_cast<std::size_t>(most);
  facts.reserved_connections = static_cast<std::size_t>(reserved);
  facts.sessions = server.query(sessions_query).as<session>().to_vector();
  for (session& each : facts.sessions) {
    each.statement = each.is_hidden() ? "" : without_values(each.statement);
  }
  facts.timeouts = server.query(timeouts_query).as<timeout_setting>().to_vector();
  try {
    read_statements(server, facts);
  } catch (const statement_refused& refusal) {
    facts.statements_lack = concat("pg_stat_statements: ", refusal.what());
  }
  return facts;
}

}  // namespace copool::cli
