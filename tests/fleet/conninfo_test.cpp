#include "support/fixture.hpp"

namespace {

void validate_conninfo(const std::string& conninfo) {
  copool::validate({.bases = {{.name = "db", .conninfo = conninfo}}});
}

}  // namespace

TEST_CASE("a URI or another driver's string inside a value is refused and not shown") {
  for (const char* conninfo :
       {"dbname=postgresql://app:MARKER@127.0.0.1/db", "host=postgres://app:MARKER@127.0.0.1/db",
        "dbname=' postgresql://app:MARKER@127.0.0.1'", "host=app:MARKER@127.0.0.1",
        "user=postgresql://app:MARKER@127.0.0.1", "host=127.0.0.1;Password=MARKER",
        "host=127.0.0.1;PWD=MARKER", "host=127.0.0.1;Password=a MARKER"}) {
    INFO(conninfo);
    CHECK_THROWS_WITH(validate_conninfo(conninfo), Contains("conninfo") && !Contains("MARKER"));
  }
  CHECK_NOTHROW(validate_conninfo("host=@abstract,/run/pg@15 user=me@corp password=a://b@pwd="));
  CHECK_NOTHROW(validate_conninfo("options='-c app.requirePassword=off'"));
}

TEST_CASE("connect_timeout is a whole number") {
  for (const std::string value : {"1min", "500ms", "1.5", "soon", "99999999999"}) {
    INFO(value);
    CHECK_THROWS_WITH(validate_conninfo("connect_timeout=" + value), Contains("connect_timeout"));
  }
  for (const std::string value : {"10", "+5", "0", "-1", "' 5 '", "''"})
    CHECK_NOTHROW(validate_conninfo("connect_timeout=" + value));
}

POOL_TEST("white space around a URI is ignored") {
  const std::string uri = "postgresql://" + db.name() +
                          ":secret@127.0.0.1:" + std::to_string(db.port()) + '/' + db.name();
  for (const char* before : {"", "\n  "}) {
    base.conninfo = before + uri + "\r\n";
    start();
    CHECK_VALUE(pool->shared("db").read("SELECT current_database()::text"), db.name());
  }
}
