#include "harness/statements.hpp"

#include <asio/experimental/awaitable_operators.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

#include "harness/copool_setup.hpp"

namespace bench {
namespace {

/// The same statement as another text, which no cache has seen.
std::string variant(const std::string& sql, std::size_t number) {
  return sql + " /* " + std::to_string(number) + " */";
}

/// A pool, and the `statements` variants of `sql` that its callers send.
class client {
 public:
  client(const options& given, const sender_factory& make_sender)
      : pool{pool_config(given)}, send{make_sender(pool, given)}, keys_{given.count("keys")} {
    while (texts_.size() < given.count("statements")) {
      texts_.push_back(variant(given.text("sql"), texts_.size()));
    }
  }

  std::int32_t random_key(worker& self) const { return self.random_key(keys_); }

  [[nodiscard]] asio::awaitable<copool::result> send_usual(std::int32_t key) const {
    return send(texts_[static_cast<std::size_t>(key) % texts_.size()], key);
  }

  asio::awaitable<void> timed_select(worker& self, clock::time_point start) const {
    const auto key = random_key(self);
    check_selected(co_await send_usual(key), key);
    self.count(start);
  }

  copool::pool pool;
  const sender send;

 private:
  std::size_t keys_;
  std::vector<std::string> texts_;
};

figures select(const options& given, client& to) {
  return measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    while (self.running()) {
      const auto key = to.random_key(self);
      check_selected(co_await to.send_usual(key), key);
      self.count();
    }
  });
}

figures update(const options& given, client& to) {
  return measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    while (self.running()) {
      check_updated(co_await to.send_usual(to.random_key(self)));
      self.count();
    }
  });
}

// Requests arrive at random, at `load` times the peak just measured, whether or not earlier ones
// are done. Each is timed from when it was due, so falling behind shows as latency.
figures open_loop(const options& given, client& to) {
  const auto peak = select(given, to).at("ops/s");
  const auto rate = peak * given.number("load") / given.number("threads");
  const auto arrivals = [&](worker& self) -> asio::awaitable<void> {
    const auto executor = co_await asio::this_coro::executor;
    asio::steady_timer timer{executor};
    for (auto due = clock::now(); self.running();) {
      timer.expires_at(due);
      co_await timer.async_wait(asio::use_awaitable);
      for (const auto now = clock::now(); due <= now; due += self.random_gap(rate)) {
        asio::co_spawn(executor, to.timed_select(self, due), rethrow);
      }
    }
  };
  auto measured = measure_coroutines(given.with("coroutines", given.text("threads")), arrivals);
  measured["peak ops/s"] = peak;
  return measured;
}

// One statement in `slow_one_in` is `slow_sql`. Only the others count.
figures some_slow(const options& given, client& to) {
  const auto& slow_sql = given.text("slow_sql");
  const auto one_in = given.count("slow_one_in");
  return measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    while (self.running()) {
      if (self.random_key(one_in) == 1) {
        const auto key = to.random_key(self);
        check_selected(co_await to.send(slow_sql, key), key);
      } else {
        co_await to.timed_select(self, clock::now());
      }
    }
  });
}

// One caller repeats `stall`, and only the others count. It sends a new text each time, so the
// pool can't have learnt to keep it apart.
figures beside(const options& given, client& to,
               const std::function<asio::awaitable<void>(const std::string&)>& stall) {
  std::atomic_flag chosen;
  return measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    if (chosen.test_and_set(std::memory_order_relaxed)) {
      while (self.running()) co_await to.timed_select(self, clock::now());
      co_return;
    }
    for (std::size_t number = 0; self.running(); ++number) {
      const auto sql = variant(given.text("stalled_sql"), number);
      co_await stall(sql);
    }
  });
}

figures beside_slow(const options& given, client& to) {
  return beside(given, to, [&](const std::string& sql) -> asio::awaitable<void> {
    check_selected(co_await to.send(sql, 1), 1);
  });
}

// Another connection makes the same update first, and keeps its lock for `hold` seconds.
figures beside_blocked(const options& given, client& to) {
  using asio::experimental::awaitable_operators::operator&&;
  const auto hold = given.seconds("hold");
  return beside(given, to, [&](const std::string& sql) -> asio::awaitable<void> {
    const auto blocked = [&]() -> asio::awaitable<void> {
      const auto start = clock::now();
      check_updated(co_await to.send(sql, 1));
      check(clock::now() - start > hold / 2, "the statement wasn't blocked");
    };
    auto holder = co_await to.pool.dedicated(base_name);
    auto locking = co_await holder.begin();
    check_updated(co_await locking.query(sql, 1));
    auto both = locking.commit("SELECT pg_sleep($1)", hold.count()) && blocked();
    co_await std::move(both);
  });
}

}  // namespace

cases statement_cases(const sender_factory& make_sender) {
  const auto with_client = [&](figures (*run)(const options&, client&)) {
    return [run, make_sender](const options& given) {
      client to{given, make_sender};
      return run(given, to);
    };
  };
  return {
      {"select", with_client(select)},           {"update", with_client(update)},
      {"open_loop", with_client(open_loop)},     {"some_slow", with_client(some_slow)},
      {"beside_slow", with_client(beside_slow)}, {"beside_blocked", with_client(beside_blocked)}};
}

void check_selected(const copool::result& rows, std::int32_t key) {
  const auto row = rows[0];
  check(!row.get<std::string>(0).empty() && row.get<double>(1) == key, "wrong row");
  for (std::size_t column = 2; column < row.size(); ++column) {
    check(!row.get<std::string>(column).empty(), "empty column");
  }
}

void check_updated(const copool::result& rows) {
  check(rows.affected_rows() == 1, "wrong number of rows updated");
}

}  // namespace bench
