#include "postgres/dial_attempt.hpp"

#include <fcntl.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

namespace copool::detail {
namespace {

// Only a statement shows what is behind a pooler. PgBouncer lets clients log in while its server is
// down, and tells them the parameters that its first backend had, which libpq would believe.
constexpr const char* first_statement_sql =
    "SELECT pg_catalog.pg_backend_pid(), "
    "pg_catalog.current_setting('extra_float_digits')::int, "
    "pg_catalog.current_setting('max_connections')::int, "
    "pg_catalog.current_setting('transaction_read_only')::bool, "
    "pg_catalog.pg_is_in_recovery(), "
    "pg_catalog.pg_postmaster_start_time()::text";

}  // namespace

dial_attempt::dial_attempt(const dial_order& order, host_entry server)
    : order_{&order}, deadline_{heard_at_ + order.parameters.timeout()} {
  std::vector<connect_parameters::parameter> parameters = order.parameters.all();
  const auto replace = [&](const char* keyword, std::string_view value) {
    std::erase_if(parameters, [&](const auto& each) { return each.keyword == keyword; });
    parameters.push_back({keyword, std::string{value}});
  };
  replace("host", server.name);
  replace("hostaddr", server.address);
  replace("port", server.port);
  replace("target_session_attrs", "any");
  if (order.password) replace("password", *order.password);
  call_.server.place = std::move(server);

  errno = 0;
  login_ = start_connecting(parameters);
  if (PQstatus(login_.get()) == CONNECTION_BAD) {
    failure_ = failed_login(login_.get());
    return;
  }
  PQsetErrorVerbosity(login_.get(), PQERRORS_VERBOSE);
  PQsetNoticeReceiver(login_.get(), [](void*, const PGresult*) {}, nullptr);
  name_ = std::string{"the server at "} + PQhost(login_.get()) + ", port " + PQport(login_.get());
  events_ = POLLOUT;
}

pollfd dial_attempt::awaited() const noexcept {
  return {.fd = login_ ? PQsocket(login_.get()) : call_.link->socket(),
          .events = events_,
          .revents = 0};
}

void dial_attempt::advance() {
  events_ = 0;
  if (login_) {
    log_in();
  } else {
    read_answer(true);
  }
  heard_at_ = clock::now();
}

void dial_attempt::log_in() {
  errno = 0;
  const PostgresPollingStatusType state = PQconnectPoll(login_.get());
  if (state == PGRES_POLLING_FAILED) {
    failure_ = failed_login(login_.get());
  } else if (state == PGRES_POLLING_OK) {
    ask();
  } else {
    events_ = state == PGRES_POLLING_READING ? POLLIN : POLLOUT;
  }
}

void dial_attempt::ask() {
  descriptor duplicate{::fcntl(PQsocket(login_.get()), F_DUPFD_CLOEXEC, 0)};
  if (!duplicate) {
    failure_ = failed_connect(std::generic_category().message(errno), false);
    return;
  }
  call_.link = std::make_unique<connection>(std::move(login_), std::move(duplicate),
                                            order_->statement_cache_size);
  asked_at_ = clock::now();
  deadline_ = asked_at_ + order_->parameters.timeout();
  call_.link->queue({.sql = first_statement_sql, .cached = false, .rows = delivery::kept});
  call_.link->seal();
  read_answer(false);
}

void dial_attempt::read_answer(bool read) {
  connection& link = *call_.link;
  if (const progress state = link.advance(read); state != progress::done) {
    events_ = state == progress::needs_either ? POLLIN | POLLOUT : POLLIN;
    return;
  }
  link.round_trip = clock::now() - asked_at_;
  auto outcome = finish_step(link, "the first statement to " + name_);
  if (auto* failed = std::get_if<connect_failure>(&outcome)) {
    failure_ = std::move(*failed);
    return;
  }
  const result& rows = std::get<const reply*>(outcome)->results.at(0);
  const auto [backend, float_digits, max_connections, is_read_only, is_standby, started_at] =
      rows.as<int, int, std::size_t, bool, bool, std::string>()[0];
  server_facts& server = call_.server;
  server.started_at = started_at;
  server.max_connections = max_connections;
  server.is_standby = is_standby;
  server.is_read_only = is_read_only;
  server.is_writable = order_->parameters.asks_for_read_only() ? !is_standby : !is_read_only;
  // A pooler makes up the process id that it gives its clients.
  server.has_pooler = backend != PQbackendPID(link.handle());
  server.rounds_floats = float_digits < 1;
}

}  // namespace copool::detail
