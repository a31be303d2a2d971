#include "core/combiner.hpp"

#include <catch2/catch.hpp>

#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace copool::detail {

TEST_CASE("jobs that find the combiner busy run after the present one, in order") {
  combiner turn;
  std::string order;
  turn.run([&] {
    turn.run([&] {
      turn.run([&] { order += 'd'; });
      order += 'b';
    });
    turn.run([&] { order += 'c'; });
    order += 'a';
  });
  CHECK(order == "abcd");
}

TEST_CASE("a job that only tries a busy combiner never runs") {
  combiner turn;
  int runs = 0;
  turn.run([&] { CHECK_FALSE(turn.try_run([&] { ++runs; })); });
  CHECK(runs == 0);
  CHECK(turn.try_run([&] { ++runs; }));
  CHECK(runs == 1);
}

TEST_CASE("a job that was left behind is destroyed once it has run") {
  combiner turn;
  const auto token = std::make_shared<int>(0);
  turn.run([&] { turn.run([token] { ++*token; }); });
  CHECK(*token == 1);
  CHECK(token.use_count() == 1);
}

TEST_CASE("jobs from several threads see one another's writes") {
  combiner turn;
  int total = 0;
  std::vector<std::jthread> threads(3);
  for (std::jthread& each : threads) {
    each = std::jthread{[&] {
      for (int i = 0; i < 10'000; ++i) turn.run([&] { ++total; });
    }};
  }
  threads.clear();
  CHECK(total == 30'000);
}

}  // namespace copool::detail
