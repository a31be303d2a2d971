#include "postgres/housekeeping.hpp"

#include "postgres/sql_text.hpp"

#include <string_view>

namespace copool::detail {
namespace {

// DEALLOCATE takes one name and fails if it is unknown, and libpq 15 can't send Close.
void deallocate_where(connection& link, std::string_view condition) {
  const std::string sql =
      "DO $$DECLARE n pg_catalog.text; BEGIN "
      "FOR n IN SELECT name FROM pg_catalog.pg_prepared_statements WHERE " +
      std::string{condition} +
      " LOOP EXECUTE pg_catalog.format('DEALLOCATE %I', n); END LOOP; END$$";
  link.queue({.sql = sql, .cached = false});
}

}  // namespace

std::size_t naming_context(std::span<const owned_setting> settings) noexcept {
  std::size_t context = 0;
  for (const auto& [name, value] : settings) {
    // The role counts because a search path can contain "$user".
    if (sql_token{name}.is_any({"search_path", "role"}))
      context = (31 * context) + std::hash<std::string>{}(value);
  }
  return context;
}

std::size_t naming_context(const statement& setter) {
  const std::hash<std::string_view> hash;
  wire_arguments wire;
  wire.load(setter.arguments);
  std::size_t context = hash(setter.text);
  for (int i = 0; i < wire.count(); ++i)
    context =
        (31 * context) + hash({wire.values()[i], static_cast<std::size_t>(wire.lengths()[i])});
  return context;
}

void queue_reset(connection& link) {
  // RESET ALL is first, so that the holder's statement_timeout doesn't apply to the rest.
  for (const char* sql :
       {"RESET ALL", "SET SESSION AUTHORIZATION DEFAULT", "CLOSE ALL", "UNLISTEN *",
        "SELECT pg_catalog.pg_advisory_unlock_all()", "DISCARD TEMP", "DISCARD SEQUENCES"}) {
    link.queue({.sql = sql});
  }
}

void queue_foreign_deallocation(connection& link) {
  deallocate_where(link,
                   "from_sql OR name !~ '^" + std::string{statement_cache::name_prefix} + "'");
}

void queue_retired_deallocation(connection& link) {
  std::string names;
  for (const std::string& each : link.cache().take_retired()) {
    names.append(names.empty() ? "" : ",").append(each);
  }
  deallocate_where(link, "name = ANY ('{" + names + "}')");
}

void queue_settings(connection& link, std::span<const owned_setting> settings,
                    setting_scope scope) {
  for (const auto& [name, value] : settings) {
    const params arguments{name, value, scope == setting_scope::transaction};
    link.queue({.sql = "SELECT pg_catalog.set_config($1, $2, $3)", .arguments = &arguments});
  }
}

output_fixes output_fixes::reported_by(const connection& link) noexcept {
  const auto reported = [&](const char* name, const char* otherwise) {
    const char* value = PQparameterStatus(link.handle(), name);
    return std::string_view{value != nullptr ? value : otherwise};
  };
  return {.date_style = !reported("DateStyle", "ISO").starts_with("ISO"),
          .interval_style = reported("IntervalStyle", "postgres") != "postgres",
          .encoding = reported("client_encoding", "UTF8") != "UTF8"};
}

void output_fixes::cover(std::span<const owned_setting> settings) noexcept {
  for (const owned_setting& each : settings) {
    const sql_token name{each.name};
    date_style = date_style || name.is("datestyle");
    interval_style = interval_style || name.is("intervalstyle");
    encoding = encoding || name.is("client_encoding");
    float_digits = float_digits || name.is("extra_float_digits");
  }
}

void output_fixes::queue(connection& link, setting_scope scope) const {
  const auto set = [&](const char* assignment) {
    const std::string sql =
        std::string{scope == setting_scope::session ? "SET " : "SET LOCAL "} + assignment;
    link.queue({.sql = sql});
  };
  if (date_style) set("DateStyle = ISO");  // Keeps the order of day and month.
  if (interval_style) set("IntervalStyle = postgres");
  if (encoding) set("client_encoding = UTF8");
  if (float_digits) set("extra_float_digits = 1");
}

}  // namespace copool::detail
