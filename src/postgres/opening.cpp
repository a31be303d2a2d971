#include "postgres/opening.hpp"

#include "postgres/blocking.hpp"
#include "postgres/housekeeping.hpp"
#include "postgres/sql_text.hpp"

#include <array>
#include <cstdlib>
#include <utility>

namespace copool::detail {
namespace {

constexpr std::chrono::seconds warm_up_timeout{60};

std::optional<connect_failure> complete(connection& link, std::string_view what, patience limit) {
  if (!await_reply(link, limit))
    return failed_connect(std::string{what} + " failed: no answer from the server", false);
  auto outcome = finish_step(link, what);
  if (auto* failed = std::get_if<connect_failure>(&outcome)) return std::move(*failed);
  return std::nullopt;
}

// libpq sends these variables as start-up parameters, which beat the options, also after a reset.
void override_environment(const base_config& base, session_defaults& defaults) {
  constexpr std::array<std::pair<const char*, const char*>, 3> variables{
      {{"PGTZ", "timezone"}, {"PGDATESTYLE", "datestyle"}, {"PGGEQO", "geqo"}}};
  for (const auto& [variable, setting] : variables) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): libpq has just read it too.
    if (std::getenv(variable) == nullptr) continue;
    for (const auto& [name, value] : base.settings) {
      if (sql_token{name}.is(setting)) defaults.settings.push_back({.name = name, .value = value});
    }
  }
  defaults.fixes.cover(defaults.settings);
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
  auto& [link, server] = std::get<answered_call>(outcome);

  connect_success made;
  made.server = std::move(server);
  made.fresh.after_reset.fixes = output_fixes::reported_by(*link);
  made.fresh.after_reset.fixes.float_digits = made.server.rounds_floats;
  made.fresh.link = std::move(link);
  if (order.purpose != dial_purpose::serve) return made;
  made.cancel = canceller{*made.fresh.link};

  if (base.pooler == pooler_mode::session) {
    adapt_to_session_pooler(base, made.fresh);
  } else if (base.pooler == pooler_mode::transaction || made.server.has_pooler) {
    if (auto failed = adapt_to_transaction_pooler(base, made.fresh)) return *std::move(failed);
  } else {
    override_environment(base, made.fresh.after_reset);
  }
  // A pooler replaces its own backends, so only another host could do better.
  if (order.wants_primary && !order.parameters.asks_for_read_only() &&
      (!made.fresh.is_pooled || order.parameters.hosts().size() > 1)) {
    // A pooler in session mode may report what its first backend said.
    const bool is_reported = made.server.is_writable && !made.fresh.is_pooled &&
                             !demotion_watch::is_read_only(*made.fresh.link);
    made.fresh.demotion_sign =
        is_reported ? demotion_watch::sign::setting : demotion_watch::sign::refused_write;
  }
  if (auto failed = warm_up(base, made.fresh, order.stop)) return *std::move(failed);
  return made;
}

}  // namespace copool::detail
