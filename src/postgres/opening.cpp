#include "postgres/opening.hpp"

#include "postgres/blocking.hpp"
#include "postgres/diagnostics.hpp"
#include "postgres/housekeeping.hpp"

#include <fcntl.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace copool::detail {
namespace {

constexpr std::chrono::seconds warm_up_timeout{60};

std::optional<connect_failure> complete(connection& link, std::string_view what, patience limit) {
  const std::string prefix = std::string{what} + " failed: ";
  if (!await_reply(link, limit)) return failed_connect(prefix + "no answer from the server", false);
  const reply& answer = link.finish();
  if (link.is_lost()) return failed_connect(prefix + link.loss().message, false, link.loss());
  if (answer.failure) {
    return failed_connect(prefix + sql_error(*answer.failure).what(),
                          !is_transient(answer.failure->sqlstate), *answer.failure);
  }
  if (PQtransactionStatus(link.handle()) == PQTRANS_IDLE) return std::nullopt;
  return failed_connect(prefix + "it left a transaction open", true);
}

std::optional<connect_failure> ask_about_server(connect_success& made, patience limit) {
  connection& link = *made.fresh.link;
  const auto asked = std::chrono::steady_clock::now();
  link.queue({.sql = "SELECT pg_catalog.pg_backend_pid(), "
                     "pg_catalog.current_setting('extra_float_digits')::int, "
                     "pg_catalog.current_setting('max_connections')::int, "
                     "pg_catalog.current_setting('transaction_read_only')::bool, "
                     "pg_catalog.pg_postmaster_start_time()::text",
              .cached = false,
              .rows = delivery::kept});
  link.seal();
  if (auto failed = complete(link, "the first statement", limit)) return failed;
  link.round_trip = std::chrono::steady_clock::now() - asked;
  const auto [backend, float_digits, max_connections, is_read_only, started_at] =
      link.finish().results.at(0).as<int, int, std::size_t, bool, std::string>()[0];

  made.fresh.after_reset.fixes = output_fixes::reported_by(link);
  // It is the one output setting that the server doesn't report.
  made.fresh.after_reset.fixes.float_digits = float_digits < 1;
  made.server.started_at = started_at;
  made.server.max_connections = max_connections;
  made.server.is_writable = !is_read_only;
  // A pooler makes up the process id that it gives its clients.
  made.server.has_pooler = backend != PQbackendPID(link.handle());
  return std::nullopt;
}

// A pooler sets these by SET, so a reset loses them.
void adapt_to_session_pooler(const base_config& base, opened_connection& fresh) {
  std::vector<owned_setting>& settings = fresh.after_reset.settings;
  if (const char* name = PQparameterStatus(fresh.link->handle(), "application_name")) {
    settings.push_back({.name = "application_name", .value = name});
  }
  for (const auto& [name, value] : base.settings)
    settings.push_back({.name = name, .value = value});
  fresh.after_reset.fixes.cover(settings);
  fresh.after_reset.fixes.encoding = true;
}

std::optional<connect_failure> adapt_to_transaction_pooler(const base_config& base,
                                                           opened_connection& fresh) {
  fresh.is_pooled = true;
  fresh.link->cache().turn_off();  // A name would be unknown, or taken, on the next backend.
  if (!base.settings.empty()) return failed_connect(std::string{settings_need_a_session}, true);
  // A pooler carries DateStyle and the encoding from backend to backend, but not these.
  if (fresh.after_reset.fixes.interval_style || fresh.after_reset.fixes.float_digits) {
    return failed_connect(
        "behind a transaction pooler, IntervalStyle must be postgres and extra_float_digits at "
        "least 1: set them with ALTER ROLE ... SET",
        true);
  }
  for (const std::string& sql : base.warm_up) {
    if (const auto refused = check_for_pooler(facts_of_script(sql)))
      return failed_connect(std::string{"warm_up: "} + refused->what(), true);
  }
  return std::nullopt;
}

std::optional<connect_failure> warm_up(const base_config& base, opened_connection& fresh,
                                       int stop) {
  connection& link = *fresh.link;
  const patience limit{.deadline = std::chrono::steady_clock::now() + warm_up_timeout,
                       .stop = stop};
  const auto send_defaults = [&]() -> std::optional<connect_failure> {
    fresh.after_reset.queue(link);
    if (!link.has_batch()) return std::nullopt;
    link.seal();
    return complete(link, "preparing the session", limit);
  };
  if (auto failed = send_defaults(); failed || base.warm_up.empty()) return failed;
  for (const std::string& sql : base.warm_up) {
    link.send_alone(sql, true);
    if (auto failed = complete(link, "warm_up", limit)) return failed;
  }
  // The first lease gets the same session as every later one.
  if (base.reset_session && !fresh.is_pooled) {
    queue_reset(link);
    if (link.take_saw_prepare()) queue_foreign_deallocation(link);
  }
  return send_defaults();
}

}  // namespace

connect_outcome open_connection(const base_config& base, const dial_order& order) {
  auto outcome = dial(order);
  if (auto* failed = std::get_if<connect_failure>(&outcome)) return std::move(*failed);
  auto& [handle, place] = std::get<answered_call>(outcome);
  descriptor duplicate{::fcntl(PQsocket(handle.get()), F_DUPFD_CLOEXEC, 0)};
  if (!duplicate) return failed_connect(std::generic_category().message(errno), false);

  connect_success made;
  made.server.place = std::move(place);
  made.fresh.link = std::make_unique<connection>(std::move(handle), std::move(duplicate),
                                                 base.statement_cache_size);
  const patience limit{.deadline = std::chrono::steady_clock::now() + order.parameters.timeout(),
                       .stop = order.stop};
  if (auto failed = ask_about_server(made, limit)) return *std::move(failed);
  if (order.purpose != dial_purpose::serve) return made;
  made.cancel = canceller{*made.fresh.link};

  if (base.pooler == pooler_mode::session) {
    adapt_to_session_pooler(base, made.fresh);
  } else if (base.pooler == pooler_mode::transaction || made.server.has_pooler) {
    if (auto failed = adapt_to_transaction_pooler(base, made.fresh)) return *std::move(failed);
  }
  // A pooler replaces its own backends, so only another host could do better.
  if (order.wants_primary && (!made.fresh.is_pooled || order.parameters.hosts().size() > 1)) {
    made.fresh.demotion_sign = made.server.is_writable && !made.fresh.is_pooled
                                   ? demotion_watch::sign::setting
                                   : demotion_watch::sign::refused_write;
  }
  if (auto failed = warm_up(base, made.fresh, order.stop)) return *std::move(failed);
  return made;
}

}  // namespace copool::detail
