#include "support/fixture.hpp"

#include <copool/adapter.hpp>
#include <copool/async.hpp>

#include <coroutine>
#include <stdexcept>

namespace {

struct out_of_stock : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class T, class Thrown>
asio::awaitable<T> sell_and_throw(copool::transaction& open, const Thrown& thrown) {
  co_await open.query("INSERT INTO sale VALUES (1)");
  throw Thrown{thrown};
}

template <class T, class Thrown>
auto failing_sale(copool::pool& pool, Thrown thrown) {
  return pool.transact<copool::nothrow>("db", &sell_and_throw<T, Thrown>, std::move(thrown));
}

// A coroutine type that knows nothing of Asio, and that nothing waits for.
struct detached_coroutine {
  struct promise_type {
    static detached_coroutine get_return_object() { return {}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    [[noreturn]] static void unhandled_exception() { std::terminate(); }
  };
};

detached_coroutine catch_from(copool::adapted<copool::expected<void>> work, std::string& caught) {
  try {
    static_cast<void>(co_await work);
    caught = "nothing";
  } catch (const out_of_stock& failure) {
    caught = failure.what();
  }
}

}  // namespace

POOL_TEST("a nothrow operation's handler gets the exception of the caller's code as an error") {
  db->run("CREATE TABLE sale (id int)");
  start();
  std::optional<copool::error> failure;
  const auto handler = [&](const auto& outcome) { failure = outcome.error(); };

  copool::async(io.get_executor(), failing_sale<int>(*pool, out_of_stock{"no pears"}), handler);
  UNTIL(failure.has_value());
  CHECK(failure->code() == errc::user_exception);
  CHECK_THAT(failure->what(), Catch::Equals("no pears"));
  CHECK_THROWS_AS(std::rethrow_exception(failure->cause()), out_of_stock);

  failure.reset();
  copool::async(io.get_executor(), failing_sale<void>(*pool, 7), handler);
  UNTIL(failure.has_value());
  CHECK(failure->code() == errc::user_exception);
  CHECK_THROWS_AS(std::rethrow_exception(failure->cause()), int);

  failure.reset();
  const copool::error own{errc::bad_shape, "copool's own"};
  copool::async(io.get_executor(), failing_sale<void>(*pool, own), handler);
  UNTIL(failure.has_value());
  CHECK(failure->code() == errc::bad_shape);
  CHECK(!failure->cause());

  co_await expect_full_capacity();
  CHECK(count("sale") == 0);
}

TEST_CASE("a handler on Asio's system threads is called when the caller's code throws") {
  support::fixture test;
  test.db->run("CREATE TABLE sale (id int)");
  test.start();
  auto outcome =
      copool::async(failing_sale<void>(*test.pool, out_of_stock{"no pears"}), asio::use_future);
  CHECK(outcome.get().code() == errc::user_exception);
}

POOL_TEST("an adapted operation throws the exception of the caller's code into its coroutine") {
  db->run("CREATE TABLE sale (id int)");
  start();
  const copool::adapter adapt{*pool,
                              [this](std::function<void()> job) { asio::post(io, std::move(job)); },
                              io.get_executor()};
  std::string caught;
  catch_from(adapt(failing_sale<void>(*pool, out_of_stock{"no pears"})), caught);
  UNTIL(!caught.empty());
  CHECK(caught == "no pears");
}
