// The operations of a lease and of a transaction.

#include "core/backoff.hpp"
#include "keeper/clock.hpp"
#include "pool/turn.hpp"
#include "pool/waiting.hpp"

#include <copool/detail/transact.hpp>
#include <copool/lease.hpp>
#include <copool/transaction.hpp>

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

std::optional<std::chrono::milliseconds> shortest_timeout(std::span<const statement> statements) {
  std::optional<std::chrono::milliseconds> shortest;
  for (const statement& each : statements) {
    if (!each.timeout) continue;
    const bool is_none = each.timeout->count() == 0;
    if (!shortest || shortest->count() == 0 || (!is_none && each.timeout < shortest))
      shortest = each.timeout;
  }
  return shortest;
}

bool has_commit(const request& work) noexcept {
  return work.commits == 0U || std::ranges::any_of(work.statements, [](const statement& each) {
           return classify(each.text) == statement_kind::commit;
         });
}

// Runs a request to its end, and gives what `collect` makes of the conversation then.
template <class T, std::invocable<conversation&> Collect>
task<T> run(const ticket& access, request work, bool commits, Collect collect) {
  turn mine{access, shortest_timeout(work.statements)};
  if (!mine.try_enter()) {
    const expected<void> entered = co_await mine.enter();
    if (!entered) co_return entered.error();
  }
  if (commits) work.commits = mine.talk().depth_of(access.within.get());

  const expected<progress> ended = co_await mine.perform(&work);
  mine.trace(work.statements, ended ? nullptr : &ended.error());
  if (ended.code() == errc::query_timeout && has_commit(work)) {
    co_return error{
        errc::outcome_unknown,
        "the deadline passed after COMMIT was sent, so the transaction may have committed"};
  }
  if (!ended) co_return ended.error();
  co_return collect(mine.talk());
}

expected<void> nothing(conversation& /*talk*/) { return {}; }

task<result> query_of(unstarted access, statement work, bool commits) {
  co_return co_await run<result>(
      access.start(), {.statements = {&work, 1}}, commits,
      [](conversation& talk) { return std::move(talk.results().front()); });
}

task<std::vector<result>> pipeline_of(unstarted access, pipeline work, bool commits) {
  co_return co_await run<std::vector<result>>(
      access.start(), {.statements = work.statements(), .is_numbered = true}, commits,
      [](conversation& talk) { return std::move(talk.results()); });
}

task<void> script_of(unstarted access, statement work) {
  co_return co_await run<void>(
      access.start(), {.statements = {&work, 1}, .mode = request_mode::script}, false, nothing);
}

}  // namespace

task<result> run_query(ticket access, statement work, bool commits) {
  return query_of(unstarted{std::move(access)}, std::move(work), commits);
}

task<std::vector<result>> run_pipeline(ticket access, pipeline work, bool commits) {
  return pipeline_of(unstarted{std::move(access)}, std::move(work), commits);
}

task<void> run_script(ticket access, statement work) {
  return script_of(unstarted{std::move(access)}, std::move(work));
}

task<pg_conn*> expose_handle(ticket access) {
  co_return co_await run<pg_conn*>(access, {.sets_up = true}, false,
                                   [](conversation& talk) { return talk.lend(); });
}

task<void> commit(ticket access) { co_return co_await run<void>(access, {}, true, nothing); }

task<transaction> begin(ticket access, transaction_options options) {
  turn mine{access, {}};
  const expected<void> entered = co_await mine.enter();
  if (!entered) co_return entered.error();
  expected<std::shared_ptr<scope>> level = mine.talk().begin(access.within.get(), options);
  if (!level) co_return level.error();
  co_return transaction{access.narrowed_to(*std::move(level))};
}

task<void> roll_back(ticket access) {
  if (access.within && access.within->state() == scope::fate::aborted) co_return expected<void>{};
  turn mine{access, {}};
  const expected<void> entered = co_await mine.enter(turn::leftovers::cancel);
  if (!entered) co_return entered.error();
  mine.talk().roll_back(mine.talk().depth_of(access.within.get()).value(), scope::fate::finished);
  const request only_clean_up;
  const expected<progress> ended = co_await mine.perform(&only_clean_up);
  // The server rolls back what it loses the connection to.
  if (!ended && ended.code() != errc::connection_lost) co_return ended.error();
  co_return expected<void>{};
}

void drop_quietly(transaction open) noexcept { ticket_of(open).within->excuse(true); }

bool is_worth_retrying(const error& failure) noexcept {
  return failure.code() == errc::sql_error &&
         (failure.sqlstate() == "40001" || failure.sqlstate() == "40P01");
}

// Rivals that retried at once would meet again. The clock's last digits are random enough.
net::awaitable<void> pause_before_retry(unsigned attempt) {
  const double jitter = static_cast<double>(precise_now().time_since_epoch().count() % 997) / 997;
  return sleep_for(backoff(attempt, std::chrono::milliseconds{500}, jitter) / 10);
}

}  // namespace copool::detail
