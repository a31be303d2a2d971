#include "core/fake_base.hpp"
#include "lanes.hpp"
#include "scenarios.hpp"
#include "scheduler.hpp"

#include <deque>
#include <set>

namespace explorer {
namespace {

using namespace copool::detail;
using namespace copool::detail::fakes;

// All times are a few ticks, so that deadlines, returns and visits often fall together.
rules draw_rules(const mix& odds) {
  rules drawn = sized(below(4), one_of<std::size_t>({0, 0, 1, 2}));
  if (drawn.size + drawn.max_overflow == 0) drawn.size = 1;
  if (percent(25)) drawn.min_size = below(drawn.size + 1);
  drawn.overflow_linger = one_of({0, 4, 8}) * tick;
  if (percent(odds.ageing)) {
    drawn.ping_after = one_of({0, 4, 12}) * tick;
    drawn.max_lifetime = one_of({0, 12, 40}) * tick;
    drawn.hold_warning = one_of({0, 4, 20}) * tick;
    drawn.idle_timeout = one_of({0, 8}) * tick;
    drawn.sweep_interval = one_of({8, 400}) * tick;
  }
  return drawn;
}

// Clients and a keeper on one base, and a record of who holds what to check it against.
class base_run {
 public:
  explicit base_run(const mix& odds)
      : odds_{odds}, base_{draw_rules(odds)}, highest_limit_{limit()} {}

  void play() {
    locals_after([this] { open_some(); }, threads_with_lanes()[0]);
    clients_ = 2 + below(3);
    for (std::size_t i = 0; i < clients_; ++i) {
      // Some share a lane, as threads do once there are more of them than lanes.
      spawn([this] { be_client(); }, threads_with_lanes().at(below(3)));
    }
    spawn([this] { be_keeper(); });
    spawn([this] { be_outside_world(); });
    run([this] {
      check_at_rest();
      move_time_on();
    });
    check_at_end();
  }

 private:
  struct tracked final : request {
    explicit tracked(base_run& run) : owner{run} {}
    void grant(slot& held) noexcept override {
      owner.begin_hold(held);
      request::grant(held);
    }
    base_run& owner;
  };

  struct hold {
    const slot* held = nullptr;
    instant since;
    std::size_t earlier_warnings = 0;
  };

  [[nodiscard]] std::size_t limit() const { return base_.limits.size + base_.limits.max_overflow; }

  void open_some() {
    true_peak_ = below(base_.limits.size + 1);
    for (slot* each : base_.hold(true_peak_)) give_back(*each);
    base_.advance();
  }

  // A slot that was set aside comes back cold, and its next claim is off the fast path.
  void give_back(slot& held) {
    if (percent(odds_.clean_ups)) base_.lends.set_aside(held, base_.now);
    base_.give_back(held);
  }

  void begin_hold(const slot& held) {
    check(std::ranges::count(holds_, &held, &hold::held) == 0, "a connection has one holder");
    check(std::ranges::count(base_.opening, &held) + std::ranges::count(base_.pinging, &held) +
                  std::ranges::count(base_.closing, &held) ==
              0,
          "a connection isn't lent during a chore");
    holds_.push_back(
        {.held = &held, .since = base_.now, .earlier_warnings = base_.long_holds.size()});
    true_peak_ = std::max(true_peak_, holds_.size());
  }

  void sleep(duration time, const request* unless_settled = nullptr) {
    const instant end = base_.now + time;
    wake_ups_.insert(end);
    await([&] { return base_.now >= end || (unless_settled && !unless_settled->waits()); });
  }

  slot* acquire() {
    // As in the pool, a request that sees waiters may join them without trying.
    if (slot* claimed = percent(85) ? base_.lends.try_claim(base_.now) : nullptr) {
      begin_hold(*claimed);
      return claimed;
    }
    if (percent(10)) {
      base_.lends.request_spare();
      return nullptr;
    }
    request& asked = requests_.emplace_back(*this);
    base_.enqueue(asked, percent(odds_.time_outs) ? one_of({0, 4, 8}) * tick : 4000 * tick);
    bool let_go = true;
    if (percent(odds_.withdrawals)) {
      sleep(one_of({0, 0, 4}) * tick, &asked);
      let_go = false;
      lender::withdraw(asked, [&let_go] { let_go = true; });
    }
    await([&] { return !asked.waits() && let_go; });
    if (asked.failed_with(copool::errc::acquire_timeout)) {
      check(base_.now >= asked.deadline, "no time-out is early");
    }
    return asked.granted;
  }

  void use(slot& held) {
    if (percent(60)) sleep(one_of({0, 4, 4, 8, 24}) * tick);
    check(held.state().is(phase::held), "a slot stays held until it is returned");
    std::erase_if(holds_, [&](const hold& each) { return each.held == &held; });
    if (percent(odds_.breakages)) {
      base_.lends.discard(held, base_.now);
      return;
    }
    give_back(held);
  }

  void be_client() {
    for (std::size_t round = 1 + below(3); round > 0; --round) {
      if (slot* held = acquire()) use(*held);
      if (percent(25)) sleep(one_of({4, 8}) * tick);
    }
    --clients_;
  }

  void be_outside_world() {
    for (int round = 0; round < 3; ++round) {
      sleep(one_of({0, 0, 4}) * tick);
      // Time also passes while threads are preempted, so their clocks disagree.
      if (percent(30)) base_.now += 4 * tick;
      const std::span<slot* const> slots = base_.lends.list().slots();
      if (!slots.empty() && percent(odds_.breakages)) {
        base_.lends.report_broken(*slots[below(slots.size())]);
      }
    }
    if (!percent(odds_.closing)) {
      await([&] { return clients_ == 0; });
      sleep(12 * tick);  // Lingers end, and the base is checked at rest.
    }
    base_.lends.close();
    grace_wanted_ = true;
  }

  void finish_a_chore() {
    if (!base_.closing.empty() && percent(50)) {
      base_.finish_close();
    } else if (!base_.pinging.empty() && percent(50)) {
      percent(odds_.breakages) ? base_.fail_ping() : base_.finish_ping();
    } else if (!base_.opening.empty()) {
      backs_off_ = percent(odds_.failed_connects);
      const refusal permanent = percent(30) ? because(copool::errc::connect_failed) : nullptr;
      backs_off_ ? base_.fail_open(permanent) : base_.finish_open();
    }
  }

  void make_a_change() {
    --changes_left_;
    if (percent(25)) {
      base_.keeps.retire_all(base_.now);
      base_.lends.visits().visit_now();
      return;
    }
    const rules drawn = draw_rules({});
    rules next = base_.limits;
    next.size = drawn.size;
    next.min_size = drawn.min_size;
    next.max_overflow = drawn.max_overflow;
    base_.change(next);
    highest_limit_ = std::max(highest_limit_, limit());
  }

  void be_keeper() {
    // A ping can outlast the cut-off.
    while (!base_.keeps.finished() || base_.has_chores()) {
      await([&] { return base_.is_due() || base_.has_chores() || grace_wanted_; });
      if (std::exchange(grace_wanted_, false)) {
        base_.keeps.cut_off_at(base_.now + one_of({0, 4, 400}) * tick);
      } else if (changes_left_ > 0 && percent(odds_.changes)) {
        make_a_change();
      } else if (base_.is_due() && percent(60)) {
        const std::size_t opening = base_.opening.size();
        base_.attend();
        check(base_.opening.size() == opening || base_.places() <= limit(),
              "nothing is opened beyond the present limit");
      } else {
        finish_a_chore();
      }
    }
  }

  // No thread can go on, so whatever is left undone now waits for time to pass.
  void check_at_rest() const {
    check(base_.lends.list().slots().size() <= highest_limit_, "the limit holds");
    check(base_.count(phase::free) == 0 || base_.places() - holds_.size() <= limit(),
          "those beyond a lowered limit are closed");
    check(base_.count(phase::held) == holds_.size(), "every held slot has a holder");
    check(base_.count(phase::vacant) + base_.count(phase::free) + holds_.size() ==
              base_.lends.list().slots().size(),
          "no slot is lost between owners");
    check(base_.stats().peak >= true_peak_, "the peak is never below the true peak");
    const auto waiting =
        static_cast<std::size_t>(std::ranges::count_if(requests_, &request::waits));
    check(base_.lends.waiting() == waiting, "the lanes have every waiter");
    // The caretaker tries again this soon after it loses a race.
    if (base_.alarm <= base_.now + 1ms) return;

    if (waiting > 0) {
      check(!base_.lends.is_closed(), "nobody waits on a closed base");
      check(base_.count(phase::free) == 0, "nobody waits while a connection is free");
      check(backs_off_ || holds_.size() >= limit(), "nobody waits while one could be opened");
    }
    for (const request& each : requests_) {
      check(!each.waits() || base_.now < each.deadline + tick, "no time-out is late");
    }
    if (!base_.lends.is_closed()) check_upkeep();
  }

  void check_upkeep() const {
    const rules& limits = base_.limits;
    check(backs_off_ || base_.stats().open >= limits.min_size || base_.places() >= limit(),
          "min_size stays open");
    for (const slot* each : base_.lends.list().slots()) {
      const slot_state seen = each->state();
      if (!seen.is(phase::free)) continue;
      check(!seen.has(mark::broken) && base_.now < each->retire_at, "the unfit are closed");
      check(
          !seen.has(mark::overflow) || base_.now < each->changed_at.load() + limits.overflow_linger,
          "a linger ends");
    }
    if (limits.hold_warning == duration::zero()) return;
    for (const hold& each : holds_) {
      // The hold may have been stamped, and warned of, before its holder heard of it.
      const bool warned = each.held->state().has(mark::warned);
      check(warned || base_.now <= each.since + limits.hold_warning + 10ms, "a long hold is told");
      const auto since = std::span{base_.long_holds}.subspan(each.earlier_warnings);
      check(std::ranges::count(since, each.held) <= 1, "a long hold is told once");
    }
  }

  void move_time_on() {
    const auto wake_up = wake_ups_.upper_bound(base_.now);
    const instant next = std::min(wake_up == wake_ups_.end() ? never : *wake_up,
                                  base_.keeps.finished() ? never : base_.alarm);
    check(next < origin + 1min, "somebody is due to wake");
    base_.now = next;
  }

  void check_at_end() const {
    for (const request& each : requests_) check(each.outcomes == 1, "a waiter has one outcome");
    const copool::base_stats figures = base_.stats();
    check(figures.peak >= true_peak_, "the peak is never below the true peak");
    check(figures.peak <= highest_limit_, "the peak is never above the limit");
    check(base_.count(phase::vacant) == base_.lends.list().slots().size(), "all slots end vacant");
    check(figures.created == figures.closed + base_.disposed.size(), "a connection ends once");
    check(figures.evicted <= figures.created, "a connection is evicted once");
  }

  const mix odds_;
  fake_base base_;
  std::size_t highest_limit_;
  int changes_left_ = 4;
  std::deque<tracked> requests_;
  std::vector<hold> holds_;
  std::set<instant> wake_ups_;
  std::size_t clients_ = 0;
  std::size_t true_peak_ = 0;
  bool backs_off_ = false;
  bool grace_wanted_ = false;
};

}  // namespace

void explore_base(const mix& odds) { base_run{odds}.play(); }

}  // namespace explorer
