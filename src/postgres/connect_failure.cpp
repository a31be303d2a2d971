#include "postgres/connect_failure.hpp"

#include "postgres/conninfo.hpp"
#include "postgres/diagnostics.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

namespace copool::detail {

connect_failure failed_connect(std::string message, bool permanent, diagnostics report) {
  return {.cause = {errc::connect_failed, std::move(message), std::move(report)},
          .permanent = permanent};
}

bool is_transient(std::string_view sqlstate) noexcept {
  return sqlstate.starts_with("53") || sqlstate.starts_with("57P") ||
         (sqlstate.starts_with("08") && sqlstate != "08P01");
}

// libpq gives the server's codes only in its text, once for each TLS mode it tried.
connect_failure failed_login(PGconn* conn) {
  const int last_error = errno;
  std::string message = single_line(PQerrorMessage(conn));
  // Newer versions of libpq say nothing when they can't make a socket.
  if (message.empty())
    message =
        last_error != 0 ? std::generic_category().message(last_error) : "libpq gave no reason";
  std::string sqlstate;
  for (std::size_t at = message.find(":  "); at != std::string::npos;
       at = message.find(":  ", at + 1)) {
    const std::string code = message.substr(at + 3, 6);
    const bool is_code = code.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5;
    if (is_code && code.back() == ':' && (sqlstate.empty() || is_transient(code.substr(0, 5)))) {
      sqlstate = code.substr(0, 5);
    }
  }
  const auto says = [&](std::string_view text) { return message.find(text) != std::string::npos; };
  // PgBouncer has one code for all its refusals.
  const bool pooler_is_waiting = says("no more connections allowed") ||
                                 says("server login has been failing") ||
                                 says("cannot connect to server") || says("_timeout");
  const bool permanent =
      sqlstate.empty()
          ? PQconnectionNeedsPassword(conn) == 1 || says("certificate") || says("was required")
          : !is_transient(sqlstate) && !(sqlstate == "08P01" && pooler_is_waiting);
  if (says("unsupported startup parameter")) message.append(": ").append(settings_need_a_session);
  return failed_connect(message, permanent, {.sqlstate = sqlstate, .message = message});
}

std::variant<const reply*, connect_failure> finish_step(connection& link, std::string_view what) {
  const std::string prefix = std::string{what} + " failed: ";
  const reply& answer = link.finish();
  if (link.is_lost()) return failed_connect(prefix + link.loss().message, false, link.loss());
  if (answer.failure) {
    return failed_connect(prefix + sql_error(*answer.failure).what(),
                          !is_transient(answer.failure->sqlstate), *answer.failure);
  }
  if (PQtransactionStatus(link.handle()) == PQTRANS_IDLE) return &answer;
  return failed_connect(prefix + "it left a transaction open", true);
}

}  // namespace copool::detail
