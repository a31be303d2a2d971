#pragma once

#include "postgres/connection.hpp"

#include <copool/error.hpp>

#include <string>
#include <string_view>
#include <variant>

// Why a connect failed, and whether it is worth another try.

namespace copool::detail {

struct connect_failure {
  error cause;
  bool permanent;  // Trying again can't help.
};

[[nodiscard]] connect_failure failed_connect(std::string message, bool permanent,
                                             diagnostics report = {});
// A full, starting or stopping server, or trouble on the way to it.
[[nodiscard]] bool is_transient(std::string_view sqlstate) noexcept;

// Straight after the call of libpq that failed, since errno may be all there is to go by.
[[nodiscard]] connect_failure failed_login(PGconn* conn);

// Ends a batch that prepares a new connection, and whose reply is complete.
[[nodiscard]] std::variant<const reply*, connect_failure> finish_step(connection& link,
                                                                      std::string_view what);

}  // namespace copool::detail
