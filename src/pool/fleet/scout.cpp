#include "pool/fleet/scout.hpp"

#include "keeper/clock.hpp"
#include "pool/base.hpp"
#include "pool/pool_state.hpp"
#include "pool/session.hpp"

#include <algorithm>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

constexpr duration long_wait = 400ms;
constexpr duration between_ticks = 100ms;
constexpr duration between_looks = 500ms;
// Where another host takes writes too, each look costs the primary a connection.
constexpr duration between_needless_looks = 30s;

}  // namespace

void scout::wake_for(session& waiting) noexcept {
  if (waiting.waiting_since.load(std::memory_order_relaxed) != never) return;
  waiting.waiting_since.store(coarse_now());
  if (is_awake_.load() || is_awake_.exchange(true)) return;
  base_.pool.keeps().post(
      [this] { base_.pool.keeps().schedule(*this, precise_now() + long_wait); });
}

instant scout::oldest_wait() const noexcept {
  instant oldest = never;
  for (connection_set* set : {&base_.pooled, &base_.dedicated}) {
    for (const slot* each : set->lends().list().slots()) {
      if (each->state().is_open())
        oldest = std::min(oldest, static_cast<const session*>(each)->waiting_since.load());
    }
  }
  return oldest;
}

void scout::attend(instant now) {
  is_awake_.store(false);
  const instant oldest = oldest_wait();
  if (oldest == never || base_.pooled.lends().is_closed() || is_awake_.exchange(true)) return;
  if (now >= std::max(oldest + long_wait, next_look_)) look_around();
  base_.pool.keeps().schedule(*this, std::max(oldest + long_wait, now + between_ticks));
}

// Asks the other hosts first, so that a statement that is only slow costs the primary nothing.
void scout::look_around() {
  next_look_ = never;
  const auto finish = [this, plan = base_.plan](const connect_outcome* second) {
    const auto* found = plan == base_.plan ? std::get_if<connect_success>(second) : nullptr;
    const bool is_needless = found != nullptr && !base_.connects.follow(found->server, nullptr);
    next_look_ = precise_now() + (is_needless ? between_needless_looks : between_looks);
  };
  base_.pool.errand_threads().run([finish, pool = base_.pool.shared_from_this(),
                                   ask_others = base_.connects.prepare(dial_purpose::ask_others),
                                   ask_all = base_.connects.prepare(dial_purpose::ask_all)] {
    const bool has_rival = std::holds_alternative<connect_success>(ask_others());
    const auto second = has_rival ? std::make_shared<connect_outcome>(ask_all()) : nullptr;
    pool->keeps().post([finish, second] { finish(second.get()); });
  });
}

}  // namespace copool::detail
