#include "support/fixture.hpp"

#include <algorithm>
#include <iterator>

namespace support {

void event_log::add(const copool::event& happened) {
  const std::scoped_lock lock{guard_};
  events_.push_back(happened);
}

std::vector<copool::event> event_log::of(copool::event_kind kind) const {
  const std::scoped_lock lock{guard_};
  std::vector<copool::event> found;
  std::ranges::copy_if(events_, std::back_inserter(found),
                       [&](const auto& each) { return each.kind == kind; });
  return found;
}

std::string event_log::text() const {
  const std::scoped_lock lock{guard_};
  std::string lines;
  for (const copool::event& each : events_) lines += to_string(each) + '\n';
  return lines;
}

void check_failure(const copool::error& failure, std::error_code code,
                   Catch::SourceLineInfo where) {
  INFO(where << ": " << failure.what());
  CHECK(failure.code() == code);
}

void check_failure(const copool::error& failure, const char* sqlstate,
                   Catch::SourceLineInfo where) {
  INFO(where << ": " << failure.what());
  CHECK(failure.sqlstate() == sqlstate);
}

void fixture::start() {
  pool.reset();
  copool::pool_config whole = config;
  whole.bases.push_back(base);
  if (!whole.on_event)
    whole.on_event = [this](const copool::event& happened) { events.add(happened); };
  pool.emplace(std::move(whole));
}

void fixture::start_behind_proxy() {
  base.conninfo = wire.emplace(db.port()).reroute(base.conninfo);
  start();
}

task fixture::use_at_once(std::size_t connections) {
  std::vector<copool::lease> held;
  while (held.size() < connections) {
    held.push_back(co_await pool->acquire("db"));
    CHECK_VALUE(held.back().query("SELECT $1::int", held.size()), held.size());
  }
}

asio::awaitable<std::string> fixture::all_events() {
  co_await pool->close(0s);
  co_return events.text();
}

}  // namespace support
