#pragma once

#include "postgres/sql_text.hpp"

#include <copool/expected.hpp>
#include <copool/sql.hpp>

#include <cstddef>
#include <optional>
#include <span>

namespace copool::detail {

enum class request_mode : unsigned char { batch, stream, script, copy_in, copy_out };

// What one operation of a holder asks of the server.
struct request {
  std::span<const statement> statements{};
  request_mode mode = request_mode::batch;
  // A commit of the transaction (0) or savepoint (1 and up) at this depth follows the statements.
  std::optional<std::size_t> commits{};
  // Brings the session up to date for its holder even though there is no statement.
  bool sets_up = false;
};

// Its kind, or why it must not be sent in this mode.
[[nodiscard]] expected<statement_kind> check_statement(const statement& work, request_mode mode);

}  // namespace copool::detail
