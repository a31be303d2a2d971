#include "pool/gate.hpp"

#include <catch2/catch.hpp>

namespace copool::detail {
namespace {

bool leave_gate(gate& door) { return door.try_leave(door.read_notes()); }

struct vacant_gate {
  vacant_gate() { REQUIRE(leave_gate(door)); }
  gate door;
};

}  // namespace

TEST_CASE("the pool is inside a gate that has no connection yet") {
  gate door;
  CHECK(door.enter(door.lease()) == gate::entry::borrowed);
  CHECK_FALSE(door.borrow());
}

TEST_CASE_METHOD(vacant_gate, "a gate admits one operation at a time") {
  REQUIRE(door.enter(0) == gate::entry::entered);
  CHECK(door.has_operation());
  CHECK(door.enter(0) == gate::entry::busy);
  CHECK_FALSE(door.borrow());
  CHECK(leave_gate(door));
  CHECK(door.enter(0) == gate::entry::entered);
}

TEST_CASE_METHOD(vacant_gate, "an operation can leave the pool inside in its place") {
  REQUIRE(door.enter(0) == gate::entry::entered);
  for (int i = 0; i < 2; ++i) {
    door.hand_to_pool();
    CHECK(door.enter(0) == gate::entry::borrowed);
  }
}

TEST_CASE_METHOD(vacant_gate, "a knock makes the one inside look again") {
  REQUIRE(door.knock());
  const gate::notes before = door.read_notes();
  CHECK_FALSE(door.knock());
  CHECK_FALSE(door.try_leave(before));
  CHECK(leave_gate(door));
}

TEST_CASE_METHOD(vacant_gate, "ending a lease enters a vacant gate and detaches its tickets") {
  REQUIRE(door.end_lease([] { FAIL("nobody is inside"); }));
  CHECK(door.read_notes().lease_ended());
  CHECK(door.enter(0) == gate::entry::detached);
  CHECK(door.enter(1) == gate::entry::borrowed);
  REQUIRE(leave_gate(door));
  CHECK(door.enter(0) == gate::entry::detached);
  CHECK(door.enter(1) == gate::entry::entered);
  CHECK_FALSE(door.read_notes().lease_ended());
}

TEST_CASE_METHOD(vacant_gate, "the one inside can't leave without hearing that the lease ended") {
  REQUIRE(door.enter(0) == gate::entry::entered);
  const gate::notes before = door.read_notes();
  bool prepared_first = false;
  CHECK_FALSE(door.end_lease([&] { prepared_first = !door.read_notes().lease_ended(); }));
  CHECK(prepared_first);
  CHECK_FALSE(door.try_leave(before));
  CHECK(door.read_notes().lease_ended());
}

TEST_CASE_METHOD(vacant_gate, "ending a lease enters after all if the one inside has just left") {
  REQUIRE(door.borrow());
  CHECK(door.end_lease([&] { CHECK(leave_gate(door)); }));
  CHECK(door.read_notes().lease_ended());
}

}  // namespace copool::detail
