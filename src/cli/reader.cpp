#include "cli/reader.hpp"

#include "cli/output.hpp"
#include "common/conninfo_values.hpp"

#include <copool/config.hpp>

#include <poll.h>

#include <algorithm>
#include <array>
#include <sstream>

namespace copool::cli {
namespace {

// libpq's own complaints would quote the text.
void check_conninfo(const std::string& conninfo) {
  try {
    validate({.bases = {{.name = "doctor", .conninfo = conninfo}}});
  } catch (const error& failure) {
    const std::string message = failure.what();
    throw std::runtime_error{message.substr(message.find(": ") + 2)};
  }
}

// libpq has a line for each attempt, and indents its hints.
std::string causes_of(const PGconn* connection) {
  std::istringstream lines{PQerrorMessage(connection)};
  std::string causes;
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with('\t')) continue;
    causes += (causes.empty() ? "" : "; ") + line;
  }
  return causes;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != text.npos; at += part.size()) ++count;
  return count;
}

}  // namespace

reader::reader(const std::string& conninfo, std::chrono::seconds timeout) : timeout_{timeout} {
  check_conninfo(conninfo);
  connection_ = connect(conninfo, "");
  if (PQstatus(connection()) != CONNECTION_OK) fail("can't connect");
  prefer_primary(conninfo);
}

reader::handle reader::connect(const std::string& conninfo, const char* kind) const {
  const std::string trimmed = detail::trimmed_conninfo(conninfo);
  const std::string seconds = std::to_string(timeout_.count());
  // SQL_ASCII converts nothing, so text from a database of another encoding can't fail a query.
  const std::array<const char*, 6> keywords{
      "connect_timeout", "fallback_application_name", "dbname",
      "client_encoding", "target_session_attrs",      nullptr};
  const std::array<const char*, 6> values{
      seconds.c_str(), "copool doctor", trimmed.c_str(), "SQL_ASCII", kind, nullptr};
  handle opened{PQconnectdbParams(keywords.data(), values.data(), 1), PQfinish};
  PQsetNoticeProcessor(opened.get(), [](void*, const char*) {}, nullptr);
  return opened;
}

void reader::prefer_primary(const std::string& conninfo) {
  // Only a connection knows what a service file has added.
  detail::conninfo_values used = detail::take_values(PQconninfo(connection_.get()));
  const std::size_t hosts =
      1 + std::max(occurrences(used["host"], ","), occurrences(used["hostaddr"], ","));
  const bool is_chosen = used["target_session_attrs"] != "any" ||
                         detail::values_in(conninfo).contains("target_session_attrs");
  if (hosts == 1 || is_chosen) return;
  const result read_only =
      query("SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool");
  if (!read_only.value<bool>()) return;

  handle primary = connect(conninfo, "read-write");
  if (PQstatus(primary.get()) == CONNECTION_OK) {
    connection_ = std::move(primary);
    return;
  }
  const std::string causes = causes_of(primary.get());
  if (occurrences(causes, "session is read-only") < hosts) missed_primary_ = causes;
}

result reader::query(const std::string& sql) {
  // The statements of one message share a transaction, which also holds behind a pooler.
  const std::string message =
      concat(mark, "SET TRANSACTION READ ONLY;", mark, "SET LOCAL search_path = pg_catalog;", mark,
             "SET LOCAL statement_timeout = '", timeout_.count(), "s';", mark, sql);
  if (PQsendQuery(connection_.get(), message.c_str()) == 0) fail("lost the connection");

  // Later than the server's own, whose error says more.
  const auto deadline = std::chrono::steady_clock::now() + timeout_ + std::chrono::seconds{2};
  result last;
  for (;;) {
    await_result(deadline);
    PGresult* next = PQgetResult(connection_.get());
    if (next == nullptr) break;
    last = result{next};
  }
  if (PQstatus(connection()) != CONNECTION_OK) fail("lost the connection");
  if (PQresultStatus(last.native_handle()) == PGRES_TUPLES_OK) return last;
  const char* cause = PQresultErrorField(last.native_handle(), PG_DIAG_MESSAGE_PRIMARY);
  throw statement_refused{cause != nullptr ? cause : "the server gave no rows"};
}

void reader::await_result(std::chrono::steady_clock::time_point deadline) {
  while (PQisBusy(connection_.get()) != 0) {
    if (std::chrono::steady_clock::now() >= deadline) {
      throw std::runtime_error{concat("the server didn't answer within ", timeout_.count(), " s")};
    }
    // Brief, since TLS can hold bytes back while the socket has none.
    pollfd socket{.fd = PQsocket(connection()), .events = POLLIN, .revents = 0};
    ::poll(&socket, 1, 50);
    if (PQconsumeInput(connection_.get()) == 0) fail("lost the connection");
  }
}

void reader::fail(const char* what) const {
  throw std::runtime_error{concat(what, ": ", causes_of(connection()))};
}

}  // namespace copool::cli
