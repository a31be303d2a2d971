#include "pool/shared/batcher.hpp"

#include "keeper/clock.hpp"
#include "pool/base.hpp"
#include "pool/loops.hpp"
#include "pool/messages.hpp"
#include "pool/pool_state.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>

#include <algorithm>
#include <map>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view lease_label = "shared statements";
// While its leases are all busy, how often a batcher looks for time-outs and for another lease.
constexpr duration tick_interval = 5ms;
// When no batch has left for this long, it asks for a lease as a request would, overflow included.
constexpr duration stuck_after = 20ms;
// Returning a lease now and then resets its session, and lets it retire.
constexpr duration longest_hold = 1s;

// The batcher that is resuming callers on this thread. They can reach its queue directly.
constinit thread_local batcher* delivering = nullptr;

// The executor under the caller's strand, so that one caller's work doesn't hold up the others'.
net::any_io_executor make_own_strand(const net::any_io_executor& executor) {
  using loop_executor = net::io_context::executor_type;
  if (const auto* plain = target_of<loop_executor>(executor)) return net::make_strand(*plain);
  if (const auto* strand = target_of<net::strand<loop_executor>>(executor)) {
    return net::make_strand(strand->get_inner_executor());
  }
  if (const auto* strand = target_of<net::strand<net::any_io_executor>>(executor)) {
    return make_own_strand(strand->get_inner_executor());
  }
  return net::make_strand(executor);
}

}  // namespace

batcher::batcher(base& target, const net::any_io_executor& executor, const void* loop)
    : pool_{target.pool.shared_from_this()},
      base_{target},
      loop_{loop},
      strand_{make_own_strand(executor)} {
  base_.shared_pace.batchers.fetch_add(1, std::memory_order_relaxed);
}

batcher::~batcher() {
  base_.shared_pace.batchers.fetch_sub(1, std::memory_order_relaxed);
  for (letter* next = inbox_.load(std::memory_order_relaxed); next != nullptr;) {
    delete std::exchange(next, next->older);
  }
}

std::shared_ptr<batcher> batcher::of_this_thread(base& target, const net::any_io_executor& executor,
                                                 const void* loop) {
  // A live batcher keeps its base alive and dies with its loop, so neither address is reused.
  static thread_local std::map<std::pair<const void*, const void*>, std::weak_ptr<batcher>> known;
  static thread_local std::size_t prune_at = 16;
  std::weak_ptr<batcher>& entry = known[{&target, loop}];
  if (std::shared_ptr<batcher> alive = entry.lock()) return alive;

  auto made = std::make_shared<batcher>(target, executor, loop);
  entry = made;
  if (known.size() >= prune_at) {
    std::erase_if(known, [](const auto& each) { return each.second.expired(); });
    prune_at = (2 * known.size()) + 16;
  }
  return made;
}

void batcher::submit(std::shared_ptr<call> added, call::handler caller) {
  base& target = added->target();
  const net::any_io_executor executor = caller.get_executor();
  const loop_of_executor loop{executor};
  const bool is_direct =
      delivering != nullptr && &delivering->base_ == &target && delivering->loop_ == loop.context;
  const std::shared_ptr<batcher> found =
      is_direct ? nullptr : of_this_thread(target, executor, loop.context);
  batcher& own = is_direct ? *delivering : *found;

  added->arrived = target.pool.is_timed() ? precise_now() : coarse_now();
  added->queue_deadline = added->arrived + coarse_lag() + added->queue_timeout();
  if (auto cancellation = caller.get_cancellation_slot(); cancellation.is_connected()) {
    cancellation.assign(
        [waiting = added.get(), owner = own.weak_from_this()](net::cancellation_type) {
          waiting->answer_later(cancelled());
          if (const std::shared_ptr<batcher> alive = owner.lock()) alive->poke();
        });
  }
  added->suspend(std::move(caller), loop.plain);
  if (is_direct) {
    own.enqueue(pending_call{std::move(added)});
  } else {
    own.post(pending_call{std::move(added)});
  }
}

void batcher::post(pending_call added) {
  auto* newest = new letter{.content = std::move(added)};
  letter* older = inbox_.load(std::memory_order_relaxed);
  // Release: pairs with the exchange in empty_inbox(); publishes the call.
  do {
    newest->older = older;
  } while (!inbox_.compare_exchange_weak(older, newest, std::memory_order_release,
                                         std::memory_order_relaxed));
  if (older == nullptr) net::post(strand_, [self = shared_from_this()] { self->dispatch(); });
}

void batcher::poke() {
  net::post(strand_, [self = shared_from_this()] {
    for (flight* each : self->flights_) each->stop_if_unwanted();
    self->dispatch();
  });
}

void batcher::empty_inbox() {
  if (inbox_.load(std::memory_order_relaxed) == nullptr) return;
  letter* oldest = nullptr;
  // Acquire: pairs with the release in post().
  for (letter* next = inbox_.exchange(nullptr, std::memory_order_acquire); next != nullptr;) {
    letter* older = std::exchange(next->older, oldest);
    oldest = std::exchange(next, older);
  }
  while (oldest != nullptr) {
    const std::unique_ptr<letter> opened{std::exchange(oldest, oldest->older)};
    enqueue(std::move(opened->content));
  }
}

void batcher::enqueue(pending_call added) {
  if (queue_.size() < base_.terms.max_shared_queue.get()) {
    queue_.push(std::move(added));
  } else {
    added->answer_later(queue_full(base_));
  }
}

std::size_t batcher::fair_share() const noexcept {
  const std::size_t rivals =
      std::max<std::size_t>(base_.shared_pace.batchers.load(std::memory_order_relaxed), 1);
  return std::max<std::size_t>((base_.terms.size.get() + rivals - 1) / rivals, 1);
}

// Sees to it that what is queued will be sent or will time out, and that nothing else is awaited.
void batcher::dispatch() {
  if (std::exchange(dispatching_, true)) return;
  empty_inbox();
  while (!queue_.empty() && drivers_ < fair_share()) {
    session* free = try_claim(base_.pooled);
    if (free == nullptr) {
      if (drivers_ > 0) base_.pooled.lends().request_spare();
      break;
    }
    free->holder.write({}, lease_label, {});
    start_driver({*free, false});
  }
  dispatching_ = false;

  const bool is_in_line = in_line_until_ != instant{};
  if (queue_.empty()) {
    if (is_in_line) leave_line_.emit(net::cancellation_type::terminal);
    if (ticking_ && drivers_ == 0) ticker_.value().cancel();
  } else if (is_in_line) {
    if (queue_.earliest_deadline() < in_line_until_) start_ticking();
  } else if (drivers_ == 0 || coarse_now() - last_take_ > stuck_after) {
    wait_in_line();
  } else {
    start_ticking();
  }
}

void batcher::start_driver(lease conn) {
  ++drivers_;
  net::co_spawn(strand_, drive(std::move(conn)),
                [self = shared_from_this()](const std::exception_ptr& thrown) {
                  --self->drivers_;
                  self->dispatch();
                  if (thrown) std::rethrow_exception(thrown);
                });
}

net::awaitable<void> batcher::drive(lease conn) {
  ticket access = ticket_of(conn);
  access.target->talk.insist_on_reset();
  flight trip{std::move(access), base_.shared_pace};
  flights_.push_back(&trip);
  const auto unlist = [self = shared_from_this()](flight* done) {
    std::erase(self->flights_, done);
  };
  const std::unique_ptr<flight, decltype(unlist)> listed{&trip, unlist};

  const lender& lends = base_.pooled.lends();
  const duration warning = base_.terms.hold_warning.get();
  const instant return_at =
      coarse_now() + (warning == 0s ? longest_hold : std::min(longest_hold, warning / 2));
  for (bool stays = true; stays && !queue_.empty();) {
    trip.board(queue_.take(base_.shared_pace));
    last_take_ = coarse_now();
    dispatch();
    do {
      stays = co_await trip.fly();
      if (!stays) queue_.put_back(trip.take_calls());
      deliver(trip.answered());
      if (trip.has_calls()) dispatch();  // What the callers have just added needn't wait for those.
    } while (trip.has_calls());
    empty_inbox();
    stays = stays && !lends.has_waiters() && !lends.is_closed() && !lends.owes_one() &&
            !trip.is_retiring() && drivers_ <= fair_share() && coarse_now() < return_at;
  }
  conn.release();
}

void batcher::deliver(flight::answers& answered) noexcept {
  batcher* outer = std::exchange(delivering, this);
  for (std::size_t i = 0; i < answered.size(); ++i) {
    if (i + 1 < answered.size()) answered[i + 1].first->frames.prefetch();
    answered[i].first->answer(std::move(answered[i].second));
  }
  answered.clear();
  delivering = outer;
}

void batcher::wait_in_line() {
  in_line_until_ = queue_.earliest_deadline();
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(in_line_until_ - precise_now());
  net::co_spawn(
      strand_, acquire<nothrow>(acquire_request::of_pool(base_.pooled, lease_label, timeout)),
      net::bind_cancellation_slot(
          leave_line_.slot(),
          [self = shared_from_this()](const std::exception_ptr& left, expected<lease> conn) {
            self->in_line_until_ = {};
            if (conn.code() == errc::acquire_timeout) {
              self->expire(conn.error(), precise_now());
            } else if (!conn && conn.code() != operation_aborted()) {
              self->expire(conn.error(), never);
            } else if (conn && !left) {
              self->start_driver(*std::move(conn));
            }
            self->dispatch();
          }));
}

void batcher::start_ticking() {
  if (std::exchange(ticking_, true)) return;
  if (!ticker_) ticker_.emplace(strand_);
  ticker_->expires_after(tick_interval);
  ticker_->async_wait([self = shared_from_this()](net_error_code) {
    self->ticking_ = false;
    const instant now = precise_now();
    // While it waits in line, that wait's own time-out has a better message.
    if (self->queue_.earliest_deadline() <= now &&
        (self->in_line_until_ == instant{} || self->in_line_until_ > now)) {
      self->expire(queued_too_long(self->base_), now);
    }
    self->dispatch();
  });
}

void batcher::expire(const error& why, instant now) {
  const bool is_timeout = why.code() == errc::acquire_timeout;
  for (const pending_call& each : queue_.take_expired(now)) {
    if (is_timeout && each->run_deadline <= now) {
      each->answer_later(past_deadline());
      continue;
    }
    if (is_timeout && !each->is_settled() && !each->is_redirected())
      each->origin.note_timeout(each->label());
    each->answer_later(why);
  }
}

}  // namespace copool::detail
