// One `work` through each interface: an acquire, a lease with a point select, or a shared one.

#include <asio/executor_work_guard.hpp>
#include <copool/adapter.hpp>
#include <copool/async.hpp>
#include <copool/monitor.hpp>
#include <coroutine>
#include <optional>
#include <string>

#include "harness/copool_setup.hpp"
#include "harness/statements.hpp"

namespace {

using bench::figures;
using bench::options;
using bench::worker;

struct setting {
  explicit setting(const options& given)
      : pool{bench::pool_config(given)},
        is_shared{given.text("work") == "shared"},
        selects{given.text("work") != "acquire"},
        sql{given.text("sql")},
        keys{given.count("keys")},
        callers{given.count("coroutines")} {
    if (given.has("monitor")) monitor.emplace(pool);
  }

  copool::pool pool;
  std::optional<copool::monitor> monitor;
  const copool::base_handle handle = pool.base(bench::base_name);
  const bool is_shared;
  const bool selects;
  const std::string sql;
  const std::size_t keys;
  const std::size_t callers;
};

template <class T>
T unwrap(T value) {
  return value;
}
template <class T>
T unwrap(copool::expected<T> outcome) {
  return *std::move(outcome);
}

// `start` makes an operation awaitable in a Task.
template <class Task, class Form>
Task repeat(setting& on, worker& self, auto base, auto start) {
  while (self.running()) {
    if (on.is_shared) {
      const auto key = self.random_key(on.keys);
      auto rows = co_await start(on.pool.shared(base).template query<Form>(on.sql, key));
      bench::check_selected(unwrap(std::move(rows)), key);
    } else {
      auto outcome = co_await start(on.pool.acquire<Form>(base));
      copool::lease conn = unwrap(std::move(outcome));
      if (on.selects) {
        const auto key = self.random_key(on.keys);
        auto rows = co_await start(conn.query<Form>(on.sql, key));
        bench::check_selected(unwrap(std::move(rows)), key);
      }
    }
    self.count();
  }
}

template <class Form, bool ByName>
figures awaited(const options& given) {
  setting on{given};
  return bench::measure_coroutines(given, [&](worker& self) {
    const auto as_it_is = [](auto operation) { return operation; };
    if constexpr (ByName) {
      return repeat<asio::awaitable<void>, Form>(on, self, std::string{bench::base_name}, as_it_is);
    } else {
      return repeat<asio::awaitable<void>, Form>(on, self, on.handle, as_it_is);
    }
  });
}

// NOLINTBEGIN(misc-no-recursion): each call comes from the event loop.
void call_back(setting& on, worker& self, asio::io_context& io) {
  if (!self.running()) return;
  const auto key = self.random_key(on.keys);
  const auto finish = [&, key](copool::lease conn) {
    return [&, key, kept = std::move(conn)](const copool::expected<copool::result>& rows) mutable {
      if (on.selects) bench::check_selected(*rows, key);
      kept.release();
      self.count();
      call_back(on, self, io);
    };
  };
  if (on.is_shared) {
    copool::async(io.get_executor(), on.pool.shared(on.handle).query<copool::nothrow>(on.sql, key),
                  finish({}));
    return;
  }
  copool::async(io.get_executor(), on.pool.acquire<copool::nothrow>(on.handle),
                [&, key, finish](copool::expected<copool::lease> conn) {
                  if (!on.selects) {
                    finish (*std::move(conn))({});
                    return;
                  }
                  auto select = conn->query<copool::nothrow>(on.sql, key);
                  copool::async(io.get_executor(), std::move(select), finish(*std::move(conn)));
                });
}
// NOLINTEND(misc-no-recursion)

figures callback(const options& given) {
  setting on{given};
  return bench::measure_threads(given, [&](worker& self) {
    asio::io_context io{1};
    for (std::size_t i = 0; i < on.callers; ++i) call_back(on, self, io);
    io.run();
  });
}

// A coroutine that knows nothing of Asio, but for keeping its scheduler running until it ends.
struct foreign_task {
  struct promise_type {
    static foreign_task get_return_object() noexcept { return {}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    [[noreturn]] static void unhandled_exception() { std::terminate(); }
  };
};

figures adapted(const options& given) {
  setting on{given};
  return bench::measure_threads(given, [&](worker& self) {
    asio::io_context home{1};
    const copool::adapter adapt{
        on.pool, [&](std::function<void()> job) { asio::post(home, std::move(job)); }};
    for (std::size_t i = 0; i < on.callers; ++i) {
      repeat<foreign_task, copool::throwing>(
          on, self, on.handle, [&adapt, running = asio::make_work_guard(home)](auto operation) {
            return adapt(std::move(operation));
          });
    }
    home.run();
  });
}

// Each base has been used, under three labels.
figures render(const options& given) {
  copool::pool_config config{.on_event = [](const copool::event&) {}, .budgets = {{"server", 50}}};
  while (config.bases.size() < given.count("bases")) {
    config.bases.push_back({.name = "tenant" + std::to_string(config.bases.size()),
                            .conninfo = "postgresql://",
                            .budget = "server"});
  }
  copool::pool pool{config};
  const copool::monitor monitor{pool};
  const auto visit = [&]() -> asio::awaitable<void> {
    for (const auto& each : config.bases) {
      for (const char* label : {"list", "show", "save"}) {
        co_await pool.shared(each.name, {.label = label}).read("SELECT 1");
      }
    }
  };
  asio::io_context io;
  asio::co_spawn(io, visit(), bench::rethrow);
  io.run();

  const auto milliseconds = [&](auto to_text) {
    constexpr int repeats = 5;
    const bench::stopwatch watch;
    for (int i = 0; i < repeats; ++i) bench::check(!to_text(monitor.snapshot()).empty(), "no text");
    return 1000 / watch.read(repeats).at("ops/s");
  };
  return {{"JSON ms", milliseconds([](const auto& seen) { return to_json(seen); })},
          {"metrics ms", milliseconds([](const auto& seen) { return to_prometheus(seen); })},
          {"terminal ms", milliseconds([](const auto& seen) { return to_card(seen); })}};
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv,
                            {{"by_handle", awaited<copool::throwing, false>},
                             {"by_name", awaited<copool::throwing, true>},
                             {"nothrow", awaited<copool::nothrow, false>},
                             {"callback", callback},
                             {"adapted", adapted},
                             {"render", render}});
}
