#include "monitor/event_table.hpp"

#include "monitor/text.hpp"

#include <copool/types.hpp>

#include <asio/ip/host_name.hpp>

#include <unistd.h>

#include <optional>
#include <random>
#include <stdexcept>

namespace copool::monitoring {
namespace {

// The table's comment is this and the layout's number.
constexpr std::string_view marker = "copool event log, layout ";

constexpr std::string_view read_comment =
    "SELECT coalesce(obj_description(oid, 'pg_class'), '') FROM pg_class "
    "WHERE oid = to_regclass($1::text)";

std::string current_comment() { return std::string{marker} + std::to_string(event_table::layout); }

std::int64_t random_writer() {
  std::random_device source;
  return std::uniform_int_distribution<std::int64_t>{}(source);
}

}  // namespace

event_table::event_table(const event_log_options& options)
    : name_{(options.schema.empty() ? "" : quote_identifier(options.schema) + '.') +
            quote_identifier(options.table)},
      retention_{options.retention},
      writer_{random_writer()},
      process_{in_ascii(net::ip::host_name()) + ':' + std::to_string(::getpid())} {}

net::awaitable<void> event_table::open(lease& conn) const {
  result found = co_await conn.query(read_comment, name_);
  if (found.empty()) {
    co_await create(conn);
    found = co_await conn.query(read_comment, name_);
  }
  const auto comment = found.value<std::string>();
  if (comment == current_comment()) co_return;
  if (!comment.starts_with(marker)) {
    throw std::runtime_error{name_ + " exists, and isn't an event log. Choose another table."};
  }
  throw std::runtime_error{name_ + " has layout " + comment.substr(marker.size()) +
                           ", and this version of copool knows layout " + std::to_string(layout) +
                           ". Upgrade it, or choose another table."};
}

net::awaitable<void> event_table::create(lease& conn) const {
  // Two CREATEs at once fail even with IF NOT EXISTS, so processes take turns and look again.
  auto creation = co_await conn.begin({.isolation = isolation::read_committed});
  co_await creation.query("SELECT pg_advisory_xact_lock(hashtext('copool event log'))");
  const result found = co_await creation.query(read_comment, name_);
  if (found.empty()) {
    const std::string script = "CREATE TABLE " + name_ + R"( (
        time timestamptz NOT NULL, kind text NOT NULL, severity text NOT NULL, base text NOT NULL,
        label text NOT NULL, session text NOT NULL, message text NOT NULL, process text NOT NULL,
        writer bigint, number bigint, PRIMARY KEY (writer, number));
      CREATE INDEX ON )" + name_ +
                               " (time); COMMENT ON TABLE " + name_ + " IS '" + current_comment() +
                               "'";
    co_await creation.script(script);
  }
  co_await creation.commit();
}

pipeline event_table::insertions(const std::vector<event>& events, std::int64_t first,
                                 std::string (&shown)(std::string_view)) const {
  const std::string statement =
      "INSERT INTO " + name_ +
      " (time, kind, severity, base, label, session, message, process, writer, number)"
      " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING";
  pipeline batch;
  for (const event& each : events) {
    batch.add(statement, std::chrono::floor<std::chrono::microseconds>(each.time),
              to_string(each.kind), to_string(each.severity), shown(each.base), shown(each.label),
              shown(each.session), shown(each.message), process_, writer_, first++);
  }
  return batch;
}

net::awaitable<void> event_table::insert(lease& conn, const std::vector<event>& events,
                                         std::int64_t first) const {
  try {
    co_await conn.run(insertions(events, first, readable));
    co_return;
  } catch (const error& failure) {
    if (failure.sqlstate() != "22P05") throw;  // untranslatable_character
  }
  co_await conn.run(insertions(events, first, in_ascii));
}

net::awaitable<void> event_table::delete_expired(lease& conn) const {
  // In portions, so that a backlog can't outlast the statement's deadline for ever.
  const std::string statement =
      "DELETE FROM " + name_ + " WHERE ctid = ANY (ARRAY(SELECT ctid FROM " + name_ +
      " WHERE time < now() - $1::bigint * interval '1 hour' LIMIT 50000))";
  co_await conn.query(statement, retention_.count());
}

net::awaitable<warning_counts> event_table::count_open_transactions(lease& conn) const {
  const std::string statement =
      "SELECT base, count(*) FROM " + name_ +
      " WHERE kind = 'open_transaction' AND time > now() - interval '24 hours' GROUP BY base";
  const result rows = co_await conn.query(statement);
  warning_counts counts;
  for (auto [base, count] : rows.as<std::string, std::int64_t>()) {
    counts.emplace(std::move(base), static_cast<std::uint64_t>(count));
  }
  co_return counts;
}

}  // namespace copool::monitoring
