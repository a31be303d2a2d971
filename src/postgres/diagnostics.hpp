#pragma once

#include <copool/error.hpp>

#include <libpq-fe.h>

#include <string>
#include <string_view>

namespace copool::detail {

// The fields of an error or a notice. One that libpq made itself has a message only.
[[nodiscard]] diagnostics read_diagnostics(const PGresult& report);

// An `errc::sql_error` that reads "message (SQLSTATE 12345)".
[[nodiscard]] error sql_error(diagnostics report);

// For a statement in a failed transaction.
[[nodiscard]] error transaction_has_failed();
// For a COMMIT of a failed transaction.
[[nodiscard]] error false_commit();
[[nodiscard]] error unconfirmed_commit();

// An `errc::outcome_unknown` if something that was sent could commit, else `connection_lost`.
[[nodiscard]] error lost_connection(const diagnostics& cause, bool could_commit);

// One of libpq's messages on one line, without the server's source locations.
[[nodiscard]] std::string single_line(std::string_view message);

}  // namespace copool::detail
