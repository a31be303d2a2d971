#include <atomic>
#include <ranges>
#include <thread>

#include "blocking_session.hpp"

namespace types_test {

using copool::result;

struct customer {
  std::int64_t id;
  std::string name;
  std::optional<double> credit;
};

constexpr const char* customers =
    "SELECT n AS id, 'c' || n AS \"Name\", nullif(n, 2) * 1.5 AS credit "
    "FROM generate_series(1, 3) n";

static_assert(std::ranges::forward_range<result> && std::ranges::sized_range<result>);
static_assert(std::ranges::forward_range<copool::typed_rows<customer>>);

// A view can be read from a named owner, and never from a temporary one.
template <class T>
constexpr std::array lends_views{requires {std::declval<T>().template value<std::string_view>();
}  // namespace types_test
, requires { std::declval<T>().template get<std::optional<std::string_view>>(0); }, requires {
  std::declval<T>().template as<std::string_view>();
}, requires { std::declval<T>().to_vector(); },
}
;
static_assert(lends_views<result&>[0] && !lends_views<result>[0]);
static_assert(lends_views<copool::row&>[1] && !lends_views<copool::row>[1]);
static_assert(lends_views<copool::row&>[2] && !lends_views<copool::row>[2]);
static_assert(lends_views<copool::field&>[2] && !lends_views<copool::field>[2]);
static_assert(lends_views<copool::typed_rows<std::string_view>&>[3] &&
              !lends_views<copool::typed_rows<std::string_view>>[3]);

TEST_CASE("a default result is empty") {
  const result rows;
  CHECK(rows.empty());
  CHECK(rows.begin() == rows.end());
  CHECK(rows.column_count() == 0);
  CHECK(rows.affected_rows() == 0);
  CHECK_THAT(message_of(errc::bad_shape, [&] { return rows.value<int>(); }), Contains("0 columns"));
}

TEST_CASE_METHOD(blocking_session, "cells are found by index or exact name") {
  for (const result& rows : run_both(customers)) {
    CHECK(rows.size() == 3);
    CHECK(rows.column_count() == 3);
    CHECK(rows.column_index("credit") == 2);
    CHECK(rows[2][0].as<int>() == 3);
    CHECK(rows[0]["Name"].as<std::string>() == "c1");
    CHECK(rows[0][1].name() == "Name");
    CHECK(rows[1]["credit"].is_null());
    CHECK_FALSE(rows[0]["credit"].is_null());
    std::string names;
    for (const copool::row& row : rows) names += row.get<std::string_view>("Name");
    CHECK(names == "c1c2c3");
  }
}

TEST_CASE_METHOD(blocking_session, "rows read as tuples and as structs") {
  for (const result& rows : run_both(customers)) {
    const std::vector<customer> all = rows.as<customer>().to_vector();
    REQUIRE(all.size() == 3);
    CHECK(all[2].id == 3);
    CHECK(all[2].name == "c3");
    CHECK(all[2].credit == 4.5);
    CHECK_FALSE(rows[1].as<customer>().credit.has_value());
    CHECK(rows[0].as<int, std::string, double>() == std::tuple{1, "c1", 1.5});
  }
}

TEST_CASE_METHOD(blocking_session, "ranges, rows and fields keep their result alive") {
  std::string names;
  for (auto [id, name, credit] : run(customers).as<int, std::string_view, std::optional<float>>()) {
    names += name;
  }
  CHECK(names == "c1c2c3");
  copool::row row = run(customers)[0];
  const copool::field field = row[1];
  row = run(customers)[2];
  CHECK(field.as<std::string_view>() == "c1");
  CHECK(row.get<int>(0) == 3);
}

TEST_CASE_METHOD(blocking_session, "threads share a result, and the last one frees it") {
  std::atomic<int> total = 0;
  {
    std::vector<std::jthread> threads;
    const result rows = run(customers);
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([rows, &total] {
        for (int n = 0; n < 1000; ++n) total += rows[1]["id"].as<int>();
      });
    }
  }
  CHECK(total == 8000);
}

TEST_CASE_METHOD(blocking_session, "affected_rows counts what the statement touched") {
  CHECK(run("CREATE TEMP TABLE t (n int)").affected_rows() == 0);
  CHECK(run("INSERT INTO t SELECT generate_series(1, 12)").affected_rows() == 12);
  CHECK(run("DELETE FROM t WHERE n > 10").affected_rows() == 2);
}

TEST_CASE_METHOD(blocking_session, "asking for another shape is an error that shows the real one") {
  const result rows = run(customers);
  const auto why = [](const auto& action) { return message_of(errc::bad_shape, action); };
  CHECK(why([&] { return rows[3]; }) == "no row at index 3: the result has 3 rows");
  CHECK(why([&] { return rows[0][3]; }) == "no column at index 3: the result has 3 columns");
  CHECK(why([&] { return rows[0]["name"]; }) ==
        R"(no column "name": the result has 3 columns: "id", "Name", "credit")");
  CHECK_THAT(why([&] { return rows.as<int, std::string>(); }), Contains("expected 2 columns"));
  CHECK_THAT(why([&] { return rows.as<customer>()[3]; }), Contains("no row"));
  CHECK_THAT(why([&] { return rows.value<int>(); }), Contains("expected 1 column"));
  CHECK_THAT(why([&] { return run("SELECT 1").as<customer>(); }), Contains("expected 3 columns"));
  CHECK_THAT(why([&] { return run("SELECT 1 WHERE false").value<int>(); }), Contains("0 rows"));
  CHECK_THAT(why([&] { return run("VALUES (1), (2)").value<int>(); }), Contains("2 rows"));
}

TEST_CASE_METHOD(blocking_session, "a range checks types at once and values as it reads them") {
  const result rows = run(customers);
  const auto why = [](const auto& action) { return message_of(errc::bad_conversion, action); };
  CHECK(why([&] { return rows.as<int, int, double>(); }) ==
        R"(can't read column "Name" (index 1, text) as std::int32_t: the types don't match)");
  const auto range = rows.as<int, std::string, double>();
  CHECK(std::get<2>(range[0]) == 1.5);
  CHECK_THAT(why([&] { return range[1]; }), Contains("credit") && Contains("NULL"));
  CHECK_THAT(why([&] { return run("VALUES (NULL), ('a')").as<std::optional<int>>(); }),
             Contains("types don't match"));
  // A cell or row answers for itself alone, so reading one doesn't search its column.
  const result mixed = run("VALUES (NULL), ('a')");
  CHECK(mixed[0][0].as<std::optional<int>>() == std::nullopt);
  CHECK(std::get<0>(mixed[0].as<std::optional<int>>()) == std::nullopt);
  CHECK_THAT(why([&] { return mixed[1].as<std::optional<int>>(); }), Contains("don't match"));
}

}  // namespace types_test
