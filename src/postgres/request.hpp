#pragma once

#include "postgres/sql_facts.hpp"

#include <copool/expected.hpp>
#include <copool/sql.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

namespace copool::detail {

class chain;

enum class request_mode : unsigned char { batch, stream, script, copy_in, copy_out, chain };

// What one operation of a holder asks of the server.
struct request {
  std::span<const statement> statements{};
  request_mode mode = request_mode::batch;
  // A commit of the transaction (0) or savepoint (1 and up) at this depth follows the statements.
  std::optional<std::size_t> commits{};
  // Brings the session up to date for its holder even though there is no statement.
  bool sets_up = false;
  // An error says which of the statements it is about.
  bool is_numbered = false;
  // In its mode: what is sent in place of statements. It takes the reply, whatever that is.
  std::shared_ptr<chain> chained{};

  [[nodiscard]] bool is_pipelined() const noexcept {
    return mode == request_mode::batch || mode == request_mode::stream;
  }
  [[nodiscard]] bool needs_session() const noexcept {
    return !statements.empty() || sets_up || chained != nullptr;
  }
};

// Its facts, or why it must not be sent in this mode.
[[nodiscard]] expected<sql_facts> check_statement(const statement& work, request_mode mode);

// Why a statement can't run behind a transaction pooler, if so.
[[nodiscard]] std::optional<error> check_for_pooler(const sql_facts& facts);

}  // namespace copool::detail
