#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

#include <random>
#include <set>

namespace copool::detail::fakes {
namespace {

// Does whatever a request, the server or the clock might do, and keeps its own books.
class random_user {
 public:
  explicit random_user(std::uint32_t seed) : random_{seed}, base_{draw_rules(), seed} {}

  void act() {
    const std::size_t choice = below(20);
    if (choice < 5) {
      waiting_.push_back(&base_.ask(some_time()));
    } else if (choice < 10 && !held_.empty()) {
      return_one();
    } else if (choice == 10 && !waiting_.empty()) {
      lender::withdraw(*waiting_[below(waiting_.size())], [] {});
    } else if (choice == 11) {
      base_.advance(some_time());
    } else {
      finish_a_chore();
    }
    base_.advance();
    std::erase_if(waiting_, [this](const request* each) { return note_outcome(*each); });
    peak_ = std::max(peak_, held_.size());
  }

  void check_books() const {
    const base_stats figures = base_.stats();
    const std::size_t open = figures.open + figures.overflow_now;
    REQUIRE(open + base_.opening.size() + base_.closing.size() <= limit());
    REQUIRE(figures.open <= base_.limits.size);
    REQUIRE(figures.created == opened_);
    REQUIRE(figures.created - figures.closed == open);
    REQUIRE(figures.evicted <= figures.closed);
    REQUIRE(figures.timeouts == timeouts_);
    REQUIRE(figures.waiting == waiting_.size());
    REQUIRE(figures.peak == peak_);
    REQUIRE(base_.count(phase::held) == held_.size());
  }

  void check_full_capacity() {
    for (request* each : waiting_) lender::withdraw(*each, [] {});
    for (slot* each : held_) base_.give_back(*each);
    base_.advance(5s);
    base_.settle();
    REQUIRE_NOTHROW(base_.hold(limit()));
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  duration some_time() { return std::array{0ms, 1ms, 30ms, 200ms, 900ms}.at(below(5)); }
  [[nodiscard]] std::size_t limit() const { return base_.limits.size + base_.limits.max_overflow; }

  rules draw_rules() {
    const std::size_t size = below(6);
    return {.size = size,
            .min_size = below(size + 1),
            .max_overflow = below(4) + (size == 0 ? 1 : 0),
            .overflow_linger = some_time(),
            .idle_timeout = some_time(),
            .ping_after = some_time(),
            .max_lifetime = 10 * some_time(),
            .hold_warning = 10 * some_time(),
            .sweep_interval = 1s};
  }

  void return_one() {
    const auto chosen = std::next(held_.begin(), static_cast<int>(below(held_.size())));
    slot& returned = *held_.extract(chosen).value();
    if (below(10) == 0) base_.lends.report_broken(returned);
    base_.give_back(returned);
  }

  void finish_a_chore() {
    const bool fails = below(5) == 0;
    if (!base_.closing.empty() && below(2) == 0) {
      base_.finish_close();
    } else if (!base_.pinging.empty() && below(2) == 0) {
      fails ? base_.fail_ping() : base_.finish_ping();
    } else if (!base_.opening.empty() && fails) {
      base_.fail_open(below(4) == 0 ? because(errc::connect_failed) : nullptr);
    } else if (!base_.opening.empty()) {
      base_.finish_open();
      ++opened_;
    }
  }

  bool note_outcome(const request& asked) {
    if (asked.waits()) {
      REQUIRE(base_.now < asked.deadline + tick);
      return false;
    }
    if (asked.granted != nullptr) REQUIRE(held_.insert(asked.granted).second);
    if (asked.failed_with(errc::acquire_timeout)) ++timeouts_;
    return true;
  }

  // Addresses would make the choice of what to return differ from run to run.
  using by_index = decltype([](const slot* a, const slot* b) { return a->index < b->index; });

  std::mt19937 random_;
  fake_base base_;
  std::vector<request*> waiting_;
  std::set<slot*, by_index> held_;
  std::size_t peak_ = 0;
  std::uint64_t opened_ = 0;
  std::uint64_t timeouts_ = 0;
};

}  // namespace

TEST_CASE("limits and figures hold under random use, and full capacity remains") {
  const auto seed = GENERATE(range(0U, 100U));
  random_user user{seed};
  for (int step = 0; step < 300; ++step) {
    CAPTURE(seed, step);
    user.act();
    user.check_books();
  }
  CAPTURE(seed);
  user.check_full_capacity();
}

}  // namespace copool::detail::fakes
