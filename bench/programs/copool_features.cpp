// Each feature on `items` of whatever it takes, to show a cost that grows faster than its input.

#include <numeric>
#include <string>
#include <vector>

#include "harness/copool_setup.hpp"

namespace {

using bench::check;
using task = asio::awaitable<void>;
using feature = task (*)(copool::pool&, copool::lease&, std::size_t);

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

task rows(copool::pool&, copool::lease& conn, std::size_t items) {
  const auto all =
      co_await conn.query("SELECT n, n::text FROM generate_series(1, $1::int) n", items);
  std::size_t last = 0;
  for (const auto& [number, text] : all.as<std::size_t, std::string>()) last = number;
  check(last == items, "wrong rows");
}

task stream(copool::pool&, copool::lease& conn, std::size_t items) {
  auto each = co_await conn.stream("SELECT n, n::text FROM generate_series(1, $1::int) n", items);
  std::size_t last = 0;
  while (const auto row = co_await each.next()) last = row->get<std::size_t>(0);
  check(last == items, "wrong rows");
}

task copy_lines(copool::pool&, copool::lease& conn, std::size_t items) {
  co_await conn.script("CREATE TEMP TABLE IF NOT EXISTS sink (n int) ON COMMIT DELETE ROWS");
  auto writer = co_await conn.copy_in("COPY sink FROM STDIN");
  for (std::size_t i = 0; i < items; ++i) co_await writer.write("1\n");
  const auto stored = co_await writer.finish();
  check(stored == items, "wrong count");
}

task array(copool::pool&, copool::lease& conn, std::size_t items) {
  std::vector<std::int64_t> numbers(items);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto echo = co_await conn.query("SELECT $1::int8[]", numbers);
  check(echo.value<std::vector<std::int64_t>>() == numbers, "wrong array");
}

task kilobytes(copool::pool&, copool::lease& conn, std::size_t items) {
  const std::string text(items * 1000, 'x');
  const auto echo = co_await conn.query("SELECT $1::text", text);
  check(echo.value<std::string>() == text, "wrong text");
}

task arguments(copool::pool&, copool::lease& conn, std::size_t items) {
  copool::params all;
  std::string sql = "SELECT cardinality(ARRAY[0";
  while (all.size() < items) sql += ",$" + std::to_string(all.add(1).size());
  const auto count = co_await conn.query(sql + "])", all);
  check(count.value<std::size_t>() == items + 1, "wrong count");
}

task pipeline(copool::pool&, copool::lease& conn, std::size_t items) {
  copool::pipeline batch;
  while (batch.size() < items) batch.add("SELECT $1::int", batch.size());
  const auto results = co_await conn.run(std::move(batch));
  check(results.back().value<std::size_t>() == items - 1, "wrong result");
}

task script(copool::pool&, copool::lease& conn, std::size_t items) {
  auto open = co_await conn.begin();
  co_await open.script(repeated("SELECT 1;", items));
  co_await open.commit();
}

task savepoints(copool::pool&, copool::lease& conn, std::size_t items) {
  auto open = co_await conn.begin();
  for (std::size_t i = 0; i < items; ++i) {
    auto inner = co_await open.savepoint();
    co_await inner.commit("SELECT 1");
  }
  co_await open.commit();
}

task settings(copool::pool& pool, copool::lease&, std::size_t items) {
  std::map<std::string, std::string> all;
  while (all.size() < items) all["app.n" + std::to_string(all.size())] = "1";
  auto conn = co_await pool.acquire(bench::base_name, {.settings = all});
  co_await conn.query("SELECT current_setting('app.n0')");
}

task notifications(copool::pool& pool, copool::lease& conn, std::size_t items) {
  auto news = co_await pool.listen(bench::base_name, "news");
  co_await conn.query("SELECT count(pg_notify('news', n::text)) FROM generate_series(1, $1::int) n",
                      items);
  for (std::size_t i = 0; i < items; ++i) co_await news.next();
}

auto measured(feature use) {
  return [use](const bench::options& given) {
    copool::pool pool{bench::pool_config(given)};
    const auto items = given.count("items");
    auto figures = bench::measure_coroutines(given, [&](bench::worker& self) -> task {
      auto conn = co_await pool.acquire(bench::base_name);
      while (self.running()) {
        co_await use(pool, conn, items);
        self.count();
      }
    });
    return bench::figures{{"ns an item", figures["ns/op per thread"] / given.number("items")},
                          {"CPU ns an item", 1000 * figures["CPU us/op"] / given.number("items")}};
  };
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv,
                            {{"rows", measured(rows)},
                             {"stream", measured(stream)},
                             {"copy_lines", measured(copy_lines)},
                             {"array", measured(array)},
                             {"kilobytes", measured(kilobytes)},
                             {"arguments", measured(arguments)},
                             {"pipeline", measured(pipeline)},
                             {"script", measured(script)},
                             {"savepoints", measured(savepoints)},
                             {"settings", measured(settings)},
                             {"notifications", measured(notifications)}});
}
