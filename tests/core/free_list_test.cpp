#include "core/free_list.hpp"
#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

namespace copool::detail::fakes {
namespace {

struct bare_list {
  slot& add_free(slot_state marks = {}) {
    slot& added = list.add(std::make_unique<slot>(static_cast<std::uint32_t>(list.slots().size())));
    added.update([&](slot_state) { return marks.in(phase::free).stamped(origin); });
    return added;
  }

  rules limits = sized(100);
  int wake_ups = 0;
  agenda visits{[this] { ++wake_ups; }};
  free_list list{limits, visits};
};

}  // namespace

TEST_CASE_METHOD(bare_list, "an empty list lends nothing") {
  CHECK(list.try_claim_last(origin) == nullptr);
  CHECK(list.claim_unmarked(origin) == nullptr);
}

TEST_CASE_METHOD(bare_list, "a thread gets back the slot that it returned last") {
  slot& first = add_free();
  slot& second = add_free();
  REQUIRE(list.claim_unmarked(origin) == &first);
  REQUIRE(list.claim_unmarked(origin) == &second);
  CHECK(list.claim_unmarked(origin) == nullptr);
  REQUIRE(list.try_put_back(first));
  REQUIRE(list.try_put_back(second));
  CHECK(list.try_claim_last(origin) == &second);
  CHECK(list.try_claim_last(origin) == nullptr);
  CHECK(wake_ups == 0);
}

TEST_CASE_METHOD(bare_list, "any mark keeps a slot off the fast path, both ways") {
  const mark which = GENERATE(mark::watched, mark::cold, mark::suspect, mark::retiring,
                              mark::warned, mark::orphaned, mark::overflow, mark::broken);
  slot& only = add_free();
  REQUIRE(list.claim_unmarked(origin) == &only);
  only.update([&](slot_state seen) { return seen.with(which); });
  CHECK_FALSE(list.try_put_back(only));
  only.update([](slot_state seen) { return seen.in(phase::free); });
  CHECK(list.try_claim_last(origin) == nullptr);
}

TEST_CASE_METHOD(bare_list, "warm slots are lent before cold ones") {
  const slot& cold = add_free(slot_state{}.with(mark::cold));
  const slot& warm = add_free(slot_state{}.with(mark::watched));
  CHECK(list.take(origin) == &warm);
  CHECK(list.take(origin) == &cold);
}

TEST_CASE_METHOD(bare_list, "a view of the slots stays valid while the list grows") {
  const slot& first = add_free();
  const std::span<slot* const> early = list.slots();
  for (int i = 0; i < 99; ++i) add_free();
  CHECK(early.front() == &first);
  REQUIRE(list.slots().size() == 100);
  for (std::uint32_t i = 0; i < 100; ++i) CHECK(list.slots()[i]->index == i);
}

TEST_CASE_METHOD(bare_list, "the caretaker is woken only to bring its visit forward") {
  visits.visit_by(origin + 2s);
  visits.visit_by(origin + 2s);
  visits.visit_by(origin + 3s);
  CHECK(wake_ups == 1);
  visits.visit_by(origin + 1s);
  CHECK(wake_ups == 2);
  CHECK(visits.planned() == origin + 1s);
}

}  // namespace copool::detail::fakes
