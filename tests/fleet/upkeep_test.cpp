#include "support/fixture.hpp"

POOL_TEST("try_acquire succeeds though it is called less often than ping_after") {
  base.ping_after = 200ms;
  start();
  bool has_lease = false;
  // A call can meet a ping, so one proves nothing.
  for (int call = 0; call < 20 && !has_lease; ++call) {
    has_lease = pool->try_acquire("db").has_value();
    co_await support::sleep(3 * base.ping_after);
  }
  CHECK(has_lease);
}

POOL_TEST("what warm_up sets reaches the first lease only without reset_session") {
  base.warm_up = {"SET lock_timeout = '3s'"};
  for (const bool resets : {true, false}) {
    base.reset_session = resets;
    start();
    auto conn = co_await pool->acquire("db");
    CHECK_VALUE(conn.query("SELECT current_setting('lock_timeout') = '3s'"), !resets);
  }
}

POOL_TEST("a base of size 0 is ready while its only connection is in use") {
  base.size = 0;
  base.max_overflow = 1;
  start();
  const auto held = co_await pool->acquire("db");
  co_await pool->ready(30s);
}
