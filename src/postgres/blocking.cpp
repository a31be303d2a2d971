#include "postgres/blocking.hpp"

#include "postgres/diagnostics.hpp"
#include "postgres/housekeeping.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr std::chrono::seconds warm_up_timeout = 60s;

bool wait_for(int socket, short events, patience limit) {
  std::array<pollfd, 2> watched{{{socket, events, 0}, {limit.stop, POLLIN, 0}}};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit.deadline - clock::now());
    if (left <= 0ms) return false;
    const int ready =
        ::poll(watched.data(), watched.size(),
               static_cast<int>(std::min<std::chrono::milliseconds>(left, 1h).count()));
    if (ready < 0 && errno != EINTR) return false;
    if (ready > 0) return watched[1].revents == 0;
  }
}

bool await_reply(connection& link, patience limit) {
  for (progress state = link.advance(true); state != progress::done; state = link.advance(true)) {
    const short events = state == progress::needs_either ? POLLIN | POLLOUT : POLLIN;
    if (!wait_for(link.socket(), events, limit)) return false;
  }
  return true;
}

// A full, starting or stopping server, or trouble on the way to it.
bool is_transient(std::string_view sqlstate) noexcept {
  return sqlstate.starts_with("53") || sqlstate.starts_with("57P") ||
         (sqlstate.starts_with("08") && sqlstate != "08P01");
}

connect_failure failure(std::string message, bool permanent, diagnostics report = {}) {
  return {.cause = {errc::connect_failed, std::move(message), std::move(report)},
          .permanent = permanent};
}

// libpq gives the server's codes only in its text, once for each address and TLS mode it tried.
connect_failure explain(PGconn* conn) {
  const std::string message = single_line(PQerrorMessage(conn));
  std::string sqlstate;
  for (std::size_t at = message.find(":  "); at != std::string::npos;
       at = message.find(":  ", at + 1)) {
    const std::string code = message.substr(at + 3, 6);
    const bool is_code = code.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5;
    if (is_code && code.back() == ':' && (sqlstate.empty() || is_transient(code.substr(0, 5)))) {
      sqlstate = code.substr(0, 5);
    }
  }
  const bool permanent = sqlstate.empty() ? PQconnectionNeedsPassword(conn) == 1 ||
                                                message.find("certificate") != std::string::npos ||
                                                message.find("was required") != std::string::npos
                                          : !is_transient(sqlstate);
  return failure(message, permanent, {.sqlstate = sqlstate, .message = message});
}

std::optional<connect_failure> shake_hands(PGconn* conn, patience limit) {
  PQsetErrorVerbosity(conn, PQERRORS_VERBOSE);
  PQsetNoticeReceiver(conn, [](void*, const PGresult*) {}, nullptr);
  if (PQstatus(conn) == CONNECTION_BAD) return explain(conn);
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK; state = PQconnectPoll(conn)) {
    if (state == PGRES_POLLING_FAILED) return explain(conn);
    if (!wait_for(PQsocket(conn), state == PGRES_POLLING_READING ? POLLIN : POLLOUT, limit)) {
      return failure(
          std::string{"no answer from the server at "} + PQhost(conn) + ", port " + PQport(conn),
          false);
    }
  }
  return std::nullopt;
}

std::optional<connect_failure> complete(connection& link, std::string_view what, patience limit) {
  const std::string prefix = std::string{what} + " failed: ";
  if (!await_reply(link, limit)) return failure(prefix + "no answer from the server", false);
  const reply& answer = link.finish();
  if (link.is_lost()) return failure(prefix + link.loss().message, false, link.loss());
  if (answer.failure) {
    return failure(prefix + sql_error(*answer.failure).what(),
                   !is_transient(answer.failure->sqlstate), *answer.failure);
  }
  if (PQtransactionStatus(link.handle()) == PQTRANS_IDLE) return std::nullopt;
  return failure(prefix + "it left a transaction open", true);
}

std::optional<connect_failure> warm_up(const base_config& base, opened_connection& fresh,
                                       int stop) {
  connection& link = *fresh.link;
  const patience limit{.deadline = clock::now() + warm_up_timeout, .stop = stop};
  for (const std::string& sql : base.warm_up) {
    link.send_alone(sql, true);
    if (auto failed = complete(link, "warm_up", limit)) return failed;
  }
  // The first lease gets the same session as every later one.
  if (base.reset_session && !base.warm_up.empty()) {
    queue_reset(link);
    if (link.take_saw_prepare()) queue_foreign_deallocation(link);
  }
  fresh.after_reset.queue(link);
  if (!link.has_batch()) return std::nullopt;
  link.seal();
  return complete(link, "preparing the session", limit);
}

}  // namespace

connect_outcome open_connection(const base_config& base, const connect_parameters& parameters,
                                int stop) {
  // A connect outlives the request that gave up on it, so that a slow one still gets through.
  const std::chrono::milliseconds timeout =
      parameters.timeout() ? *parameters.timeout()
                           : std::clamp<std::chrono::milliseconds>(base.acquire_timeout, 5s, 60s);
  const patience limit{.deadline = clock::now() + timeout, .stop = stop};
  connection_handle handle = start_connecting(parameters.all());
  if (auto failed = shake_hands(handle.get(), limit)) return *std::move(failed);

  descriptor duplicate{::fcntl(PQsocket(handle.get()), F_DUPFD_CLOEXEC, 0)};
  if (!duplicate) return failure(std::generic_category().message(errno), false);
  opened_connection fresh{.link = std::make_unique<connection>(
                              std::move(handle), std::move(duplicate), base.statement_cache_size),
                          .after_reset = {}};
  connection& link = *fresh.link;

  // extra_float_digits is the one output setting that the server doesn't report.
  const clock::time_point asked = clock::now();
  link.queue({.sql = "SELECT pg_catalog.pg_backend_pid(), "
                     "pg_catalog.current_setting('extra_float_digits')::int",
              .cached = false,
              .rows = delivery::kept});
  link.seal();
  if (auto failed = complete(link, "the first statement", limit)) return *std::move(failed);
  link.round_trip = clock::now() - asked;
  fresh.after_reset = output_fixes::reported_by(link);
  const auto [backend, float_digits] = link.finish().results.at(0).as<int, int>()[0];
  fresh.after_reset.float_digits = float_digits < 1;
  // A pooler makes up the process id that it gives its clients.
  if (backend != PQbackendPID(link.handle()) && base.pooler != pooler_mode::session) {
    return failure(
        "a pooler such as PgBouncer is in front of the server. In transaction mode it would mix "
        "this pool's sessions with other clients'. If it is in session mode, set "
        "behind_session_pooler",
        true);
  }

  if (auto failed = warm_up(base, fresh, stop)) return *std::move(failed);
  return fresh;
}

bool drain(conversation& talk, patience limit) {
  while (talk.link().is_sealed()) {
    if (!await_reply(talk.link(), limit)) return false;
    talk.conclude();
  }
  return true;
}

void ping(conversation& talk, patience limit) {
  connection& link = talk.link();
  bool answered = drain(talk, limit);
  if (answered && !link.is_lost()) {
    link.queue({.sql = "", .cached = false});
    link.seal();
    answered = drain(talk, limit);
  }
  if (!answered) link.give_up("no answer to a ping");
}

void await_hang_up(const descriptor& socket, patience limit) {
  ::shutdown(socket.get(), SHUT_WR);  // In case the goodbye couldn't be sent.
  // A server that is still sending notices nothing until it can go on.
  std::array<char, 16384> unwanted{};
  while (wait_for(socket.get(), POLLIN, limit)) {
    const ssize_t count = ::recv(socket.get(), unwanted.data(), unwanted.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return;
  }
}

void canceller::send() const noexcept {
  std::array<char, 256> problem{};
  if (handle_) PQcancel(handle_.get(), problem.data(), problem.size());
}

}  // namespace copool::detail
