#pragma once

// What the ERP server does for a request. This is the part to copy.

#include <asio/awaitable.hpp>
#include <copool/copool.hpp>
#include <string>

#include "database.hpp"

namespace erp {

struct order {
  int session;
  int customer;
  int amount;
};

class server {
 public:
  server(copool::pool& pool, const database& tables) : pool_(pool), tables_(tables) {}

  asio::awaitable<void> place_order(order request) {
    const auto base = co_await base_of(request.session);
    const auto session = std::to_string(request.session);
    auto conn = co_await pool_.acquire(base, {.label = "place_order", .session = session});
    auto transaction = co_await conn.begin();
    co_await book(transaction, base, request);
    co_await transaction.commit();
  }

  /// This one forgets its commit. The pool rolls it back, and says who did it.
  asio::awaitable<void> import_order(order request) {
    const auto base = co_await base_of(request.session);
    const auto session = std::to_string(request.session);
    auto conn = co_await pool_.acquire(base, {.label = "import_order", .session = session});
    auto transaction = co_await conn.begin();
    co_await book(transaction, base, request);
  }

 private:
  /// Its lease ends with it, so no request holds one connection while it waits for another.
  asio::awaitable<std::string> base_of(int session) {
    auto conn = co_await pool_.acquire("serverconf", {.label = "find_session"});
    auto rows = co_await conn.query(
        "SELECT base FROM " + tables_.session_table() + " WHERE id = $1", session);
    co_return rows.value<std::string>();
  }

  asio::awaitable<void> book(copool::transaction& transaction, const std::string& base,
                             order request) {
    co_await transaction.query("INSERT INTO " + tables_.order_table(base) + " VALUES ($1, $2)",
                               request.customer, request.amount);
    co_await transaction.query(
        "UPDATE " + tables_.customer_table(base) + " SET owes = owes + $2::int WHERE id = $1",
        request.customer, request.amount);
  }

  copool::pool& pool_;
  const database& tables_;
};

}  // namespace erp
