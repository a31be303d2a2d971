#include "pool/pool_state.hpp"

#include "keeper/clock.hpp"
#include "pool/loops.hpp"
#include "pool/messages.hpp"

#include <thread>
#include <utility>

namespace copool::detail {

pool_state::pool_state(pool_config config)
    : started_at_{precise_now()},
      on_statement_{std::move(config.on_statement)},
      events_{std::move(config.on_event)},
      keeper_{config.timers} {}

void pool_state::start(fleet_plan first) {
  register_pool(weak_from_this());
  fleet_.replace_all(std::move(first));
}

void pool_state::stop() noexcept {
  using namespace std::chrono_literals;
  if (disowned_) return;
  const instant limit = precise_now() + closing_allowance;
  begin_close(instant{});
  while (!has_closed() && precise_now() < limit) std::this_thread::sleep_for(200us);
  keeper_.stop();
  errands_.stop(precise_now() + 100ms);
  for_each_set([](connection_set& each) { each.drop_anchors(); });
  events_.stop();
}

void pool_state::trace(const statement_trace& seen) const noexcept {
  try {
    on_statement_(seen);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a committed statement must not appear to fail.
  }
}

bool pool_state::run_errand(std::function<void()> job) noexcept {
  return keeper_.post([this, work = std::move(job)]() mutable { errands_.run(std::move(work)); });
}

refusal pool_state::make_refusal(error why) {
  const auto kept = std::make_shared<std::pair<error, std::shared_ptr<pool_state>>>(
      std::move(why), shared_from_this());
  return {kept, &kept->first};
}

void pool_state::forget_loop(net::execution_context& loop) noexcept {
  for_each_set([&](connection_set& each) { each.forget_loop(&loop); });
}

void pool_state::disown() noexcept {
  disowned_ = true;
  closing_.store(true);
  closing_work_.store(0);
  keeper_.disown();
  for_each_set([](connection_set& each) { each.disown(); });
}

error pool_state::closed_error() const {
  if (!disowned_) return pool_closed();
  return {errc::pool_closed,
          "the pool belongs to the process that forked this one: make a new pool"};
}

void pool_state::begin_close(instant cut_off_at) noexcept {
  if (disowned_) return;
  closing_.store(true);
  for_each_set([](connection_set& each) { each.lends().close(); });
  closing_flag_.raise();
  keeper_.post([this, cut_off_at] {
    for_each_set([&](connection_set& each) {
      if (!has_shared_out_) begin_closing_work();
      each.lends().close();  // It may have been added meanwhile.
      each.keeps().cut_off_at(cut_off_at);
    });
    if (!std::exchange(has_shared_out_, true)) end_closing_work();
  });
}

}  // namespace copool::detail
