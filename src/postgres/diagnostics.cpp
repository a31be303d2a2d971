#include "postgres/diagnostics.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace copool::detail {

diagnostics read_diagnostics(const PGresult& report) {
  const auto field = [&](int code) {
    const char* value = PQresultErrorField(&report, code);
    return std::string{value != nullptr ? value : ""};
  };
  diagnostics fields{.sqlstate = field(PG_DIAG_SQLSTATE),
                     .severity = field(PG_DIAG_SEVERITY_NONLOCALIZED),
                     .message = field(PG_DIAG_MESSAGE_PRIMARY),
                     .detail = field(PG_DIAG_MESSAGE_DETAIL),
                     .hint = field(PG_DIAG_MESSAGE_HINT),
                     .context = field(PG_DIAG_CONTEXT),
                     .schema = field(PG_DIAG_SCHEMA_NAME),
                     .table = field(PG_DIAG_TABLE_NAME),
                     .column = field(PG_DIAG_COLUMN_NAME),
                     .data_type = field(PG_DIAG_DATATYPE_NAME),
                     .constraint = field(PG_DIAG_CONSTRAINT_NAME)};
  const std::string position = field(PG_DIAG_STATEMENT_POSITION);
  std::from_chars(position.data(), position.data() + position.size(), fields.position);
  if (fields.severity.empty()) fields.severity = field(PG_DIAG_SEVERITY);
  if (fields.message.empty()) fields.message = single_line(PQresultErrorMessage(&report));
  return fields;
}

error sql_error(diagnostics report) {
  std::string message = report.message;
  if (!report.sqlstate.empty()) message += " (SQLSTATE " + report.sqlstate + ")";
  return {errc::sql_error, std::move(message), std::move(report)};
}

error transaction_has_failed() {
  return sql_error({.sqlstate = "25P02",
                    .severity = "ERROR",
                    .message = "an earlier statement of this transaction has failed, timed out or "
                               "been cancelled: roll back"});
}

error false_commit() {
  return sql_error({.sqlstate = "25P02",
                    .severity = "ERROR",
                    .message = "the transaction was rolled back, not committed, because one of "
                               "its statements had failed"});
}

error unconfirmed_commit() {
  return {errc::outcome_unknown,
          "the work committed on the server, but its wait for synchronous replication was "
          "cancelled"};
}

error lost_connection(const diagnostics& cause, bool could_commit) {
  if (!could_commit) return {errc::connection_lost, "connection lost: " + cause.message, cause};
  return {
      errc::outcome_unknown,
      "connection lost, and the work sent on it may or may not have committed: " + cause.message,
      cause};
}

std::string single_line(std::string_view message) {
  std::string joined;
  while (!message.empty()) {
    std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(line.size() + 1, message.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (line.empty() || line.starts_with("LOCATION:")) continue;
    if (!joined.empty()) joined += ' ';
    joined += line;
  }
  return joined;
}

}  // namespace copool::detail
