// Statements and transactions with a lease for each.

#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <optional>

#include "harness/copool_setup.hpp"
#include "harness/statements.hpp"

namespace {

using bench::figures;
using bench::options;
using bench::worker;

asio::awaitable<copool::result> query(copool::pool& pool, copool::base_handle base,
                                      const std::string& sql, std::int32_t key) {
  auto conn = co_await pool.acquire(base);
  co_return co_await conn.query(sql, key);
}

bench::sender on_a_lease(copool::pool& pool, const options&) {
  return [&pool, base = pool.base(bench::base_name)](const std::string& sql, std::int32_t key) {
    return query(pool, base, sql, key);
  };
}

figures transaction(const options& given) {
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  const auto& select = given.text("sql");
  const auto& update = given.text("update_sql");
  const auto keys = given.count("keys");
  const auto round_trips = given.count("round_trips");
  return bench::measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    while (self.running()) {
      const auto key = self.random_key(keys);
      auto conn = co_await pool.acquire(base);
      auto open = co_await conn.begin();
      if (round_trips == 1) {
        copool::pipeline both;
        both.add(select, key).add(update, key);
        const auto results = co_await open.commit(std::move(both));
        bench::check_selected(results.at(0), key);
        bench::check_updated(results.at(1));
      } else if (round_trips == 2) {
        bench::check_selected(co_await open.query(select, key), key);
        bench::check_updated(co_await open.commit(update, key));
      } else {
        bench::check_selected(co_await open.query(select, key), key);
        bench::check_updated(co_await open.query(update, key));
        co_await open.commit();
      }
      self.count();
    }
  });
}

// Each caller holds a lease for about half of its time, so twice `size` of them hover around
// `size`. The pool starts empty, and counts as steady after the warm-up.
figures hover(const options& given) {
  constexpr double pauses_per_second = 2000;
  auto config = bench::pool_config(given);
  config.bases[0].max_overflow = copool::base_config{}.max_overflow;
  copool::pool pool{config};
  const auto base = pool.base(bench::base_name);
  const auto& sql = given.text("sql");
  const auto keys = given.count("keys");
  double requests = 0;
  std::optional<std::uint64_t> opened_in_warm_up;

  const auto caller = [&](worker& self) -> asio::awaitable<void> {
    asio::steady_timer timer{co_await asio::this_coro::executor};
    const auto pause = [&] {
      timer.expires_after(self.random_gap(pauses_per_second));
      return timer.async_wait(asio::use_awaitable);
    };
    while (self.running()) {
      if (self.warm() && !opened_in_warm_up) opened_in_warm_up = pool.stats(base).created;
      const auto key = self.random_key(keys);
      auto conn = co_await pool.acquire(base);
      bench::check_selected(co_await conn.query(sql, key), key);
      co_await pause();
      conn.release();
      co_await pause();
      ++requests;
      self.count();
    }
  };
  auto measured = bench::measure_coroutines(given.with("threads", "1"), caller);

  const auto stats = pool.stats(base);
  bench::check(stats.overflow_total > 0, "the load never passed the pool's size");
  measured["opened/1,000"] = static_cast<double>(stats.created) * 1000 / requests;
  measured["opened"] = static_cast<double>(stats.created);
  measured["opened once steady"] = static_cast<double>(stats.created - opened_in_warm_up.value());
  return measured;
}

}  // namespace

int main(int argc, char** argv) {
  auto cases = bench::statement_cases(on_a_lease);
  cases.insert({{"transaction", transaction}, {"hover", hover}});
  return bench::run_program(argc, argv, cases);
}
