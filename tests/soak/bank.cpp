#include "soak/bank.hpp"

#include <asio/experimental/awaitable_operators.hpp>
#include <asio/steady_timer.hpp>

#include <random>
#include <stdexcept>

namespace soak {
namespace {

using namespace std::chrono_literals;
using copool::errc;
using task = asio::awaitable<void>;

constexpr int accounts = 200;
constexpr std::int64_t opening_balance = 1000;
constexpr const char* move_money = "SELECT move_money($1, $2, $3, $4)";

struct order {
  copool::pool& pool;
  const char* base;
  std::int64_t id;
  int payer;
  int payee;
  int amount;
  std::chrono::milliseconds deadline;
  bool may_be_cancelled;

  [[nodiscard]] copool::sql within_deadline(const char* text) const {
    return copool::sql{text}.timeout(deadline);
  }
  // Through a lease, a transaction or a shared base.
  [[nodiscard]] asio::awaitable<copool::result> send(auto&& through) const {
    return through.query(within_deadline(move_money), id, payer, payee, amount);
  }
  void check_receipt(const copool::result& receipt) const {
    if (receipt.value<std::int64_t>() != id) throw std::logic_error{"another caller's result"};
  }
};

void check_total(std::int64_t total) {
  if (total != accounts * opening_balance) throw std::logic_error{"the balances don't add up"};
}

task by_query(const order& wanted) {
  copool::lease conn;
  if (wanted.amount > 95) {
    conn = co_await wanted.pool.dedicated(wanted.base);
  } else {
    conn = co_await wanted.pool.acquire(wanted.base);
  }
  wanted.check_receipt(co_await wanted.send(conn));
}

task by_shared_query(const order& wanted) {
  wanted.check_receipt(co_await wanted.send(wanted.pool.shared(wanted.base)));
}

// Its first try is rolled back.
task in_savepoints(copool::transaction& open, const order* wanted) {
  auto inner = co_await open.savepoint();
  co_await wanted->send(inner);
  co_await inner.rollback();
  wanted->check_receipt(co_await wanted->send(open));
}

task by_transact(const order& wanted) {
  co_await wanted.pool.transact(wanted.base,
                                {.isolation = copool::isolation::repeatable_read, .retries = 2},
                                in_savepoints, &wanted);
}

task by_copy(const order& wanted) {
  auto conn = co_await wanted.pool.acquire(wanted.base);
  auto open = co_await conn.begin();
  auto input = co_await open.copy_in(wanted.within_deadline("COPY transfer FROM STDIN"));
  for (const std::int64_t field :
       {wanted.id, std::int64_t{wanted.payer}, std::int64_t{wanted.payee}})
    co_await input.write(std::to_string(field) + '\t');
  co_await input.write(std::to_string(wanted.amount) + '\n');
  co_await input.finish();
  co_await open.commit("SELECT book($1, $2, $3)", wanted.payer, wanted.payee, wanted.amount);
}

task by_pipeline(const order& wanted) {
  auto conn = co_await wanted.pool.acquire(wanted.base);
  copool::pipeline both;
  both.add("SELECT book($1, $2, $3)", wanted.payer, wanted.payee, wanted.amount);
  both.add("INSERT INTO transfer VALUES ($1, $2, $3, $4) RETURNING id", wanted.id, wanted.payer,
           wanted.payee, wanted.amount);
  const auto results = co_await conn.run(std::move(both));
  wanted.check_receipt(results.at(1));
}

task by_stream(const order& wanted) {
  auto conn = co_await wanted.pool.acquire(wanted.base);
  auto rows = co_await conn.stream(wanted.within_deadline(move_money), wanted.id, wanted.payer,
                                   wanted.payee, wanted.amount);
  while (co_await rows.next()) {
  }
}

// Now and then its backend dies between the commit and the reply, which chance would seldom bring.
task by_procedure(const order& wanted) {
  co_await wanted.pool.shared(wanted.base)
      .query("CALL move_money_unreliably($1, $2, $3, $4)", wanted.id, wanted.payer, wanted.payee,
             wanted.amount);
}

task forget_to_commit(const order& wanted) {
  auto conn = co_await wanted.pool.acquire(wanted.base);
  auto open = co_await conn.begin();
  wanted.check_receipt(co_await wanted.send(open));
}

// Gives up early half of the time.
task add_up_by_stream(const order& wanted) {
  auto conn = co_await wanted.pool.acquire(wanted.base);
  auto rows = co_await conn.stream("SELECT balance FROM account");
  std::int64_t total = 0;
  while (const auto row = co_await rows.next()) {
    if (wanted.amount % 2 == 0) co_return;
    total += (*row)[0].as<std::int64_t>();
  }
  check_total(total);
}

task add_up_by_shared_read(const order& wanted) {
  const copool::result total =
      co_await wanted.pool.shared(wanted.base)
          .read(wanted.within_deadline("SELECT sum(balance)::int8 - $1::int8 FROM account"),
                wanted.id);
  check_total(total.value<std::int64_t>() + wanted.id);
}

task look_for_last_holder(const order& wanted) {
  auto conn = co_await wanted.pool.acquire(wanted.base);
  const copool::result found = co_await conn.query("SELECT current_setting('app.holder', true)");
  if (!found.value<std::optional<std::string>>().value_or("").empty())
    throw std::logic_error{"a session was not reset"};
  co_await conn.query("SET app.holder = here");
}

struct errand {
  const char* name;
  task (*run)(const order&);
  bool moves_money;
};

constexpr auto errands = std::to_array<errand>({
    {"query", by_query, true},
    {"shared query", by_shared_query, true},
    {"shared query", by_shared_query, true},
    {"transact", by_transact, true},
    {"COPY", by_copy, true},
    {"pipeline", by_pipeline, true},
    {"stream", by_stream, true},
    {"procedure", by_procedure, true},
    {"forgotten transaction", forget_to_commit, false},
    {"streamed total", add_up_by_stream, false},
    {"shared total", add_up_by_shared_read, false},
    {"session check", look_for_last_holder, false},
});

// Rethrows an error that none of the troubles explains, such as another caller's cancellation.
fate fate_after(const copool::error& failure, const order& wanted) {
  const std::error_code code = failure.code();
  if (code == errc::outcome_unknown || (code == errc::query_timeout && wanted.deadline > 0ms) ||
      (code == copool::operation_aborted() && wanted.may_be_cancelled)) {
    return fate::unknown;
  }
  const bool is_overdraft_or_conflict =
      failure.sqlstate() == "23514" || failure.sqlstate() == "40001";
  if (code == errc::connection_lost || code == errc::acquire_timeout ||
      code == errc::connect_failed || code == errc::unknown_base || is_overdraft_or_conflict) {
    return fate::refused;
  }
  throw failure;
}

asio::awaitable<fate> fate_of(const errand& chosen, const order& wanted) {
  try {
    co_await chosen.run(wanted);
    co_return fate::acknowledged;
  } catch (const copool::error& failure) {
    co_return fate_after(failure, wanted);
  }
}

task attempt(const errand& chosen, const order& wanted, audit& books) {
  fate told = fate::unknown;
  try {
    told = co_await fate_of(chosen, wanted);
  } catch (const std::exception& failure) {
    const auto* coded = dynamic_cast<const copool::net_error*>(&failure);
    books.require(wanted.may_be_cancelled && coded != nullptr &&
                      coded->code() == asio::error::operation_aborted,
                  chosen.name + std::string{": "} + failure.what());
  }
  books.note(wanted.id, chosen.moves_money ? told : fate::nothing_to_store);
}

}  // namespace

std::string bank_schema() {
  return "CREATE TABLE account (id int PRIMARY KEY, balance int8 CHECK (balance >= 0));"
         "INSERT INTO account SELECT generate_series(1, " +
         std::to_string(accounts) + "), " + std::to_string(opening_balance) + R"(;
    -- It has no key, so that a duplicate is stored and found.
    CREATE TABLE transfer (id int8, payer int, payee int, amount int);
    CREATE FUNCTION book(payer int, payee int, amount int) RETURNS void LANGUAGE sql AS $$
      SELECT FROM account WHERE id IN (payer, payee) ORDER BY id FOR UPDATE;
      UPDATE account SET balance = balance - amount WHERE id = payer;
      UPDATE account SET balance = balance + amount WHERE id = payee $$;
    CREATE FUNCTION move_money(int8, int, int, int) RETURNS int8 LANGUAGE sql AS $$
      SELECT book($2, $3, $4);
      INSERT INTO transfer VALUES ($1, $2, $3, $4) RETURNING id $$;
    CREATE PROCEDURE move_money_unreliably(int8, int, int, int) LANGUAGE plpgsql AS $$ BEGIN
      PERFORM move_money($1, $2, $3, $4);
      COMMIT;
      IF $4 <= 5 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
    END $$)";
}

std::string accounts_out_of_balance() {
  return "SELECT count(*) FROM (SELECT FROM (SELECT id, balance FROM account"
         " UNION ALL SELECT payer, amount FROM transfer"
         " UNION ALL SELECT payee, -amount FROM transfer) AS undone"
         " GROUP BY id HAVING sum(balance) <> " +
         std::to_string(opening_balance) + ") AS wrong";
}

task be_customer(copool::pool& pool, audit& books, unsigned seed,
                 std::chrono::steady_clock::time_point until) {
  using namespace asio::experimental::awaitable_operators;
  std::mt19937 random{seed};
  const auto one_to = [&](int most) { return std::uniform_int_distribution{1, most}(random); };
  asio::steady_timer patience{co_await asio::this_coro::executor};
  while (std::chrono::steady_clock::now() < until) {
    const errand& chosen = errands.at(random() % errands.size());
    const order wanted{.pool = pool,
                       .base = base_names.at(random() % base_names.size()),
                       .id = books.new_transfer(),
                       .payer = one_to(accounts),
                       .payee = one_to(accounts),
                       .amount = one_to(100),
                       .deadline = one_to(20) == 1 ? one_to(3) * 1ms : 0ms,
                       .may_be_cancelled = one_to(10) == 1};
    if (!wanted.may_be_cancelled) {
      co_await attempt(chosen, wanted, books);
    } else {
      patience.expires_after(one_to(5000) * 1us);
      co_await (attempt(chosen, wanted, books) || patience.async_wait(asio::use_awaitable));
    }
  }
}

}  // namespace soak
