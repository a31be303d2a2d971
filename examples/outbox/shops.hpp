#pragma once

// Two ways to take an order that must be paid for. The second is the one to copy.

#include <asio.hpp>
#include <chrono>
#include <copool/copool.hpp>
#include <functional>
#include <iostream>
#include <string>

#include "payments.hpp"

namespace outbox {

inline constexpr const char* tables = R"(
  CREATE TABLE orders (id int PRIMARY KEY, amount int NOT NULL, receipt int);
  CREATE TABLE outbox (
    order_id int PRIMARY KEY REFERENCES orders,
    idempotency_key uuid NOT NULL DEFAULT gen_random_uuid(),
    attempts int NOT NULL DEFAULT 0,
    due timestamptz NOT NULL DEFAULT now());
  CREATE INDEX ON outbox (due))";

/// Calls the payment service inside the transaction. That holds a connection, and its locks, for
/// the whole call. And a failure before the commit would leave a charge without an order.
struct inline_shop {
  copool::pool& pool;
  copool::base_handle base;
  payment_service payments{};

  asio::awaitable<void> place_order(int id, int amount) {
    auto conn = co_await pool.acquire(base, {.label = "order_and_pay"});
    auto transaction = co_await conn.begin();
    co_await transaction.query("INSERT INTO orders VALUES ($1, $2)", id, amount);
    const int receipt = co_await payments.charge(std::to_string(id), {id, amount});
    co_await transaction.commit("UPDATE orders SET receipt = $2 WHERE id = $1", id, receipt);
  }
};

/// Commits the order together with a note that it must be paid for, and leaves that to workers.
struct outbox_shop {
  copool::pool& pool;
  copool::base_handle base;
  payment_service payments{};
  /// The demonstration throws from here, at the worst moment.
  std::function<void(int order, int attempt)> after_charge{};

  asio::awaitable<void> place_order(int id, int amount) {
    auto conn = co_await pool.acquire(base, {.label = "place_order"});
    auto transaction = co_await conn.begin();
    co_await transaction.query("INSERT INTO orders VALUES ($1, $2)", id, amount);
    co_await transaction.commit("INSERT INTO outbox (order_id) VALUES ($1)", id);
  }

  /// Pays for one order, if any is due. Any number of workers, in any process, may call it at once.
  asio::awaitable<bool> pay_next() {
    // A claim is a later `due`, not a lock. So it needs no connection, and lapses if we fail.
    const auto claimed = co_await pool.shared(base, {.label = "claim"}).query(R"(
      UPDATE outbox SET due = now() + interval '1 second', attempts = attempts + 1
      FROM orders
      WHERE id = order_id AND order_id = (
        SELECT order_id FROM outbox WHERE due <= now() ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED)
      RETURNING id, amount, idempotency_key::text, attempts)");
    if (claimed.empty()) co_return false;
    const auto [id, amount, key, attempt] = claimed.as<int, int, std::string, int>()[0];

    // The key was stored with the order, so every attempt sends the same one.
    const int receipt = co_await payments.charge(key, {id, amount});
    if (after_charge) after_charge(id, attempt);

    co_await pool.shared(base, {.label = "record_payment"})
        .query(R"(
      WITH sent AS (DELETE FROM outbox WHERE order_id = $1)
      UPDATE orders SET receipt = $2 WHERE id = $1)",
               id, receipt);
    co_return true;
  }

  /// A worker. After a failure it has nothing to repair: the row comes due again.
  asio::awaitable<void> work(const bool& stopping) {
    while (!stopping) {
      try {
        if (co_await pay_next()) continue;
      } catch (const std::exception& error) {
        std::cout << "A worker failed: " << error.what() << '\n';
      }
      co_await pause_for(std::chrono::milliseconds{100});
    }
  }
};

}  // namespace outbox
