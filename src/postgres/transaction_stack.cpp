#include "postgres/transaction_stack.hpp"

#include <algorithm>
#include <string>

namespace copool::detail {
namespace {

std::string begin_sql(transaction_options options) {
  std::string sql = "BEGIN";
  switch (options.isolation) {
    case isolation::server_default:
      break;
    case isolation::read_committed:
      sql += " ISOLATION LEVEL READ COMMITTED";
      break;
    case isolation::repeatable_read:
      sql += " ISOLATION LEVEL REPEATABLE READ";
      break;
    case isolation::serializable:
      sql += " ISOLATION LEVEL SERIALIZABLE";
      break;
  }
  return options.read_only ? sql + " READ ONLY" : sql;
}

void queue_savepoint(connection& link, const char* verb, std::size_t depth) {
  const std::string sql = verb + std::string{" copool_"} + std::to_string(depth);
  link.queue({.sql = sql, .cached = false});
}

}  // namespace

std::optional<std::size_t> transaction_stack::depth_of(const scope* level) const noexcept {
  for (std::size_t depth = levels_.size(); depth-- > 0;) {
    if (levels_[depth].get() == level) return depth;
  }
  return std::nullopt;
}

std::optional<std::size_t> transaction_stack::outermost_dropped() const noexcept {
  for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
    if (levels_[depth]->state() == scope::fate::dropped) return depth;
  }
  return std::nullopt;
}

std::shared_ptr<scope> transaction_stack::push(transaction_options options) {
  if (empty()) options_ = options;
  return levels_.emplace_back(std::make_shared<scope>(true));
}

void transaction_stack::pop_to(std::size_t depth, scope::fate fate) noexcept {
  while (levels_.size() > depth) {
    const bool deeper = levels_.size() > depth + 1;
    levels_.back()->settle(deeper && fate == scope::fate::finished ? scope::fate::detached : fate);
    levels_.pop_back();
  }
  started_ = std::min(started_, depth);
  if (failed_at_ >= depth) failed_at_.reset();
}

void transaction_stack::fail_last_of(std::size_t count) noexcept {
  if (count > 0) failed_at_ = std::min(failed_at_.value_or(count), count - 1);
}

void transaction_stack::heed_give_ups() noexcept {
  for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
    if (levels_[depth]->take_give_up()) fail_last_of(depth + 1);
  }
}

void transaction_stack::excuse(bool excused) noexcept {
  for (const auto& level : levels_) level->excuse(excused);
}

bool transaction_stack::queue_begin(connection& link) const {
  if (empty() || has_started(0)) return false;
  const std::string sql = begin_sql(options_);
  link.queue({.sql = sql});
  return true;
}

void transaction_stack::queue_savepoints(connection& link) const {
  for (std::size_t depth = std::max<std::size_t>(started_, 1); depth < levels_.size(); ++depth) {
    queue_savepoint(link, "SAVEPOINT", depth);
  }
}

void transaction_stack::queue_commit(connection& link, std::size_t depth) {
  if (depth == 0) {
    link.queue({.sql = "COMMIT", .rows = delivery::kept});
  } else {
    queue_savepoint(link, "RELEASE", depth);
  }
}

// Never from the cache: a rollback has to work whatever has happened to the session.
void transaction_stack::queue_rollback(connection& link, std::size_t depth) {
  if (depth == 0) {
    link.queue({.sql = "ROLLBACK", .cached = false});
  } else {
    queue_savepoint(link, "ROLLBACK TO", depth);
    queue_savepoint(link, "RELEASE", depth);
  }
}

}  // namespace copool::detail
