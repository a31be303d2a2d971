#include <array>
#include <span>

#include "blocking_session.hpp"

namespace types_test {

enum class mood { sad, happy, unlisted };

/// An aggregate with a conversion is one value, not a row.
struct even {
  int value;
  friend bool operator==(even, even) = default;
};

class email {
 public:
  explicit email(std::string address) : address_{std::move(address)} {}
  [[nodiscard]] const std::string& address() const { return address_; }
  friend bool operator==(const email&, const email&) = default;

 private:
  std::string address_;
};

struct unsendable {};

}  // namespace types_test

template <>
struct copool::conversion<types_test::mood> {
  static constexpr std::array labels{std::pair{types_test::mood::sad, "sad"},
                                     std::pair{types_test::mood::happy, "so happy"}};
};

template <>
struct copool::conversion<types_test::even> {
  using sql_type = int;
  static int to_sql(types_test::even number) { return number.value; }
  static std::optional<types_test::even> from_sql(int value) {
    if (value % 2 != 0) return std::nullopt;
    return types_test::even{value};
  }
};

template <>
struct copool::conversion<types_test::email> {
  using sql_type = std::string;
  static const std::string& to_sql(const types_test::email& value) { return value.address(); }
  static types_test::email from_sql(std::string text) { return types_test::email{std::move(text)}; }
};

template <>
struct copool::conversion<types_test::unsendable> {
  using sql_type = int;
  static int to_sql(types_test::unsendable /*value*/) { throw std::domain_error{"no"}; }
};

namespace types_test {

using copool::params;

static_assert(copool::argument<unsendable> && !copool::readable<unsendable>);
static_assert(!copool::argument<std::vector<std::vector<int>>>);
static_assert(!copool::readable<std::vector<std::string_view>>);
static_assert(!copool::readable<std::span<const int>>);

TEST_CASE_METHOD(blocking_session, "NULL is an empty optional and nothing else") {
  CHECK(read<bool>("$1::int IS NULL AND $2::date IS NULL", params{nullptr, std::nullopt}));
  CHECK(text("pg_typeof($1)", params{std::optional<double>{}}) == "double precision");
  CHECK(read<std::optional<int>>("$1", params{std::optional{7}}) == 7);
  CHECK_FALSE(read<std::optional<int>>("NULL").has_value());
  CHECK(read<std::optional<std::string>>("''") == "");
  CHECK_THAT(refusal<std::string>("NULL"), Contains("std::optional"));
  CHECK_THAT(refusal<std::optional<int>>("'a'"), Contains("std::optional<std::int32_t>"));
}

TEST_CASE_METHOD(blocking_session, "vectors, spans and arrays are sent as arrays") {
  const std::vector<int> ids{1, 2, 3};
  CHECK(read<bool>("2::int8 = ANY($1)", params{ids}));
  CHECK(text("$1", params{std::span{ids}.first(2)}) == "{1,2}");
  CHECK(text("$1", params{std::array{1.5, 2.5}}) == "{1.5,2.5}");
  CHECK(text("$1::text[]", params{std::array{"a", "b c"}}) == "{a,\"b c\"}");
  CHECK(read<std::vector<bool>>("$1", params{std::vector{true, false}}) ==
        std::vector{true, false});
  CHECK(read<bool>("$1 = '{}'::int[]", params{std::vector<int>{}}));
  CHECK(read<std::vector<std::string>>("$1::text[]", params{std::vector<std::string>{}}).empty());
  CHECK_THAT(rejection_of(std::vector{UINT64_MAX}),
             Contains("std::vector<std::uint64_t>") && Contains("bigint[]"));
}

TEST_CASE_METHOD(blocking_session, "arrays read element by element") {
  using strings = std::vector<std::string>;
  set("TimeZone", "Asia/Tokyo");
  run("CREATE DOMAIN pg_temp.quantity AS int");
  CHECK(read<std::vector<int>>("'[0:1]={7,8}'::int[]") == std::vector{7, 8});
  CHECK(read<std::vector<int>>("'{7,8}'::pg_temp.quantity[]") == std::vector{7, 8});
  CHECK(read<strings>("ARRAY[to_timestamp(0)]") == strings{"1970-01-01 00:00:00+00"});
  CHECK(read<strings>("ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)']") ==
        strings{"(1,1),(0,0)", "(2,2),(0,0)"});
  CHECK_THAT(refusal<std::vector<int>>("ARRAY[1, NULL]"), Contains("NULL"));
  CHECK_THAT(refusal<std::vector<int>>("ARRAY[[1], [2]]"), Contains("dimension"));
  CHECK_THAT(refusal<std::vector<int>>("'[0:0][0:0]={{1}}'::int[]"), Contains("dimension"));
  CHECK_THAT(refusal<std::vector<int>>("ARRAY[1.5]"), Contains("fraction"));
  CHECK_THAT(refusal<std::vector<int>>("ARRAY['1']"), Contains("text[]"));
  CHECK_THAT(refusal<strings>("'{a}'::text"), Contains("types don't match"));
  CHECK_THAT(refusal<int>("ARRAY[1]"), Contains("integer[]"));
}

TEST_CASE_METHOD(blocking_session, "enums map to their labels") {
  run("CREATE TYPE pg_temp.mood AS ENUM ('sad', 'so happy', 'other')");
  check_value(mood::sad, "pg_temp.mood");
  check_value(mood::happy, "pg_temp.mood");
  check_value(mood::happy, "text");
  CHECK_THAT(refusal<mood>("'other'::pg_temp.mood"),
             Contains("types_test::mood") && Contains("labels") && !Contains("other"));
  CHECK_THAT(refusal<mood>("1"), Contains("types don't match"));
  CHECK_THAT(rejection_of(mood::unlisted), Contains("labels"));
}

TEST_CASE_METHOD(blocking_session, "a conversion composes into optionals, arrays and rows") {
  struct contact {
    email address;
    std::optional<even> floor;
    std::vector<email> others;
  };
  const email ann{"ann@example.com"};
  check_value(even{4}, "int4");
  check_value(ann, "text");
  CHECK_THAT(refusal<even>("3"), Contains("types_test::even") && Contains("from_sql"));
  CHECK(run("SELECT 2").as<even>()[0] == std::tuple{even{2}});

  const auto found =
      run("SELECT $1, $2, $3::text[]", params{ann, even{2}, std::vector{ann}})[0].as<contact>();
  CHECK(found.address == ann);
  CHECK(found.floor == even{2});
  CHECK(found.others == std::vector{ann});
}

TEST_CASE_METHOD(blocking_session, "an exception from a conversion leaves the list as it was") {
  params arguments{1};
  CHECK_THROWS_AS(arguments.add(unsendable{}), std::domain_error);
  CHECK(read<int>("$1 + $2", arguments.add(2)) == 3);
}

}  // namespace types_test
