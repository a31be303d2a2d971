// Gives the same orders to two shops, each with a base of its own. One calls the payment service
// inside its transaction, and the other through an outbox.

#include <asio.hpp>
#include <chrono>
#include <copool/copool.hpp>
#include <copool/monitor.hpp>
#include <csignal>
#include <cstddef>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

#include "../support/card.hpp"
#include "../support/scratch.hpp"
#include "shops.hpp"

namespace outbox {
namespace {

using namespace std::chrono_literals;

constexpr int orders = 40;
constexpr int workers = 20;
constexpr std::size_t connections = 4;
constexpr int fails_every = 10;

copool::base_config base_in(const std::string& schema, const char* name,
                            const std::string& conninfo) {
  return {.name = name,
          .conninfo = conninfo,
          .size = connections,
          .min_size = connections,
          .max_overflow = 0,
          .acquire_timeout = 1min,
          .settings = {{"search_path", schema}}};
}

/// Places all the orders at once, and counts those that are confirmed in `placed`.
void rush(asio::io_context& io, auto& shop, int& placed) {
  const auto start = std::chrono::steady_clock::now();
  for (int id = 1; id <= orders; ++id) {
    asio::co_spawn(io, shop.place_order(id, id * 100),
                   [&shop, &placed, start](const std::exception_ptr& failure) {
                     demo::rethrow(failure);
                     if (++placed < orders) return;
                     std::cout << shop.base.name() << ": the last customer waited "
                               << (std::chrono::steady_clock::now() - start) / 1ms << " ms\n";
                   });
  }
}

/// Each order must have the receipt of a charge for its amount, and there must be no other charge.
void check_books(const char* name, const copool::result& stored, const payment_service& payments) {
  const auto& ledger = payments.ledger();
  bool balanced = stored.size() == orders && ledger.size() == orders;
  for (const auto [id, amount, receipt] : stored.as<int, int, std::optional<int>>()) {
    balanced =
        balanced && receipt &&
        ledger.at(static_cast<std::size_t>(*receipt)) == payment_service::payment{id, amount};
  }
  std::cout << name << ": " << stored.size() << " orders, " << payments.calls() << " calls, "
            << ledger.size() << " charges\n";
  if (!balanced) throw std::runtime_error("the books don't balance");
}

void play(const std::string& conninfo) {
  asio::io_context io;
  // A signal unwinds this function, so that the schemas are still dropped.
  asio::signal_set signals{io, SIGINT, SIGTERM, SIGHUP};
  signals.async_wait([](auto cancelled, int) {
    if (!cancelled) throw std::runtime_error("interrupted");
  });

  demo::scratch scratch{conninfo};
  const auto inline_schema = scratch.add_schema(tables);
  const auto outbox_schema = scratch.add_schema(tables);
  copool::pool pool{copool::pool_config{.bases = {base_in(inline_schema, "inline", conninfo),
                                                  base_in(outbox_schema, "outbox", conninfo)}}};
  const copool::monitor monitor{pool};
  demo::run(pool.ready(30s));

  inline_shop slow{pool, pool.base("inline")};
  outbox_shop quick{pool, pool.base("outbox")};
  quick.after_charge = [](int order, int attempt) {
    if (order % fails_every != 0 || attempt > 1) return;
    throw std::runtime_error("order " + std::to_string(order) + " was charged but not recorded");
  };

  std::cout << "Each shop has " << connections << " connections and gets " << orders
            << " orders at once. A payment takes " << payment_service::delay.count() << " ms.\n\n";
  int placed_inline = 0;
  int placed_by_outbox = 0;
  bool stopping = false;
  rush(io, slow, placed_inline);
  rush(io, quick, placed_by_outbox);
  for (int i = 0; i < workers; ++i) asio::co_spawn(io, quick.work(stopping), demo::rethrow);

  while (placed_inline < orders / 2) io.run_one();
  io.run_for(payment_service::delay / 2);
  std::cout << "\nThe pool card, when the inline shop is halfway\n\n"
            << demo::card_of(monitor) << '\n';

  while (placed_inline < orders || placed_by_outbox < orders) io.run_one();
  while (!scratch.execute("SELECT FROM " + outbox_schema + ".outbox").empty()) io.run_for(100ms);
  stopping = true;
  signals.cancel();
  io.run();
  demo::run(pool.close());

  const auto orders_in = [&](const std::string& schema) {
    return scratch.execute("SELECT id, amount, receipt FROM " + schema + ".orders");
  };
  std::cout << '\n';
  check_books("inline", orders_in(inline_schema), slow.payments);
  check_books("outbox", orders_in(outbox_schema), quick.payments);
  std::cout << "The books balance\n";
}

}  // namespace
}  // namespace outbox

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " CONNINFO\n";
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::cout << std::unitbuf;
  outbox::play(argv[1]);
} catch (const std::exception& error) {
  std::cerr << "outbox: " << error.what() << '\n';
  return 1;
}
