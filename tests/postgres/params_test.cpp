#include <span>
#include <utility>

#include "blocking_session.hpp"

namespace types_test {

using copool::params;

static_assert(sizeof(params) <= 160);
static_assert(copool::argument<decltype("literal")> && copool::argument<const params&>);
static_assert(!copool::argument<char> && !copool::argument<int*> && !copool::argument<errc>);

TEST_CASE_METHOD(blocking_session, "params own their values through copies, moves and splices") {
  // Either side of where the bytes leave the object for the heap.
  for (std::size_t size = 70; size < 110; ++size) {
    const std::string word(size, 'w');
    params first{1, std::string{word}};
    const params copy = first;
    params moved = std::move(first);
    first = params{"<", copy, ">"};
    moved.add(moved);
    CHECK(text("$1 || $2::text || $3 || $4", first) == "<1" + word + ">");
    CHECK(read<bool>("$1 = $3 AND $2 = $4 AND $4 = $5", moved.add(word)));
    CHECK(copy.size() == 2);
  }
}

TEST_CASE("params remember the first bad argument and its number") {
  params arguments{1, std::string{"a\0", 2}, UINT64_MAX};
  CHECK(arguments.size() == 3);
  CHECK(rejection_of(arguments) ==
        "can't send argument $2 (std::string) as untyped text: text can't hold a NUL character");
  CHECK_THAT(rejection_of(params{true, arguments}), Contains("$3 (std::string)"));
  CHECK_THAT(rejection_of(params{UINT64_MAX, arguments}), Contains("$1 (std::uint64_t)"));
  arguments = params{};
  CHECK(arguments.failure() == nullptr);
}

TEST_CASE_METHOD(blocking_session, "a statement takes up to 65535 arguments") {
  params arguments;
  for (int i = 1; i <= 65'535; ++i) arguments.add(i);
  CHECK(read<int>("$65535", arguments) == 65'535);
  CHECK_THAT(rejection_of(params{arguments, 0}), Contains("$65536") && Contains("65535"));
  CHECK_THAT(rejection_of(params{0, arguments}), Contains("65535"));
}

TEST_CASE("an argument too large for the server is refused before it is copied") {
  constexpr std::size_t size = std::size_t{1} << 30U;
  // Never touched, so it takes no memory.
  const auto bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  CHECK_THAT(rejection_of(std::span{bytes.get(), size}), Contains("1 GB"));
}

}  // namespace types_test
