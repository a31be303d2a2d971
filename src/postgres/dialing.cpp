#include "postgres/dialing.hpp"

#include "postgres/diagnostics.hpp"
#include "postgres/patience.hpp"

#include <fcntl.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

namespace copool::detail {
namespace {

using moment = std::chrono::steady_clock::time_point;

// When no address has said anything for this long, the next is tried beside them.
constexpr std::chrono::milliseconds head_start{400};

// libpq gives the server's codes only in its text, once for each TLS mode it tried.
connect_failure explain(PGconn* conn) {
  std::string message = single_line(PQerrorMessage(conn));
  std::string sqlstate;
  for (std::size_t at = message.find(":  "); at != std::string::npos;
       at = message.find(":  ", at + 1)) {
    const std::string code = message.substr(at + 3, 6);
    const bool is_code = code.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5;
    if (is_code && code.back() == ':' && (sqlstate.empty() || is_transient(code.substr(0, 5)))) {
      sqlstate = code.substr(0, 5);
    }
  }
  const auto says = [&](std::string_view text) { return message.find(text) != std::string::npos; };
  // PgBouncer has one code for all its refusals.
  const bool pooler_is_waiting = says("no more connections allowed") ||
                                 says("server login has been failing") ||
                                 says("cannot connect to server") || says("_timeout");
  const bool permanent =
      sqlstate.empty()
          ? PQconnectionNeedsPassword(conn) == 1 || says("certificate") || says("was required")
          : !is_transient(sqlstate) && !(sqlstate == "08P01" && pooler_is_waiting);
  if (says("unsupported startup parameter")) message.append(": ").append(settings_need_a_session);
  return failed_connect(message, permanent, {.sqlstate = sqlstate, .message = message});
}

void move_to_front(std::vector<host_entry>& hosts,
                   std::predicate<const host_entry&> auto is_wanted) {
  const auto found = std::ranges::find_if(hosts, is_wanted);
  if (found != hosts.end()) std::rotate(hosts.begin(), found, std::next(found));
}

bool needs_look_up(const host_entry& host) noexcept {
  return host.address.empty() && !host.name.empty() && !host.name.starts_with('/') &&
         !host.name.starts_with('@');
}

// One entry for each of its addresses, or why there is none.
std::variant<std::vector<host_entry>, std::string> look_up(const host_entry& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int code = ::getaddrinfo(host.name.c_str(), nullptr, &hints, &first); code != 0) {
    return "could not look up the host \"" + host.name + "\": " + ::gai_strerror(code);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned{first, ::freeaddrinfo};
  std::vector<host_entry> found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST);
    const host_entry entry{.name = host.name, .address = text.data(), .port = host.port};
    if (std::ranges::find(found, entry) == found.end()) found.push_back(entry);
  }
  return found;
}

// Only a statement shows what is behind a pooler. PgBouncer lets clients log in while its server is
// down, and tells them the parameters that its first backend had, which libpq would believe.
constexpr const char* first_statement_sql =
    "SELECT pg_catalog.pg_backend_pid(), "
    "pg_catalog.current_setting('extra_float_digits')::int, "
    "pg_catalog.current_setting('max_connections')::int, "
    "pg_catalog.current_setting('transaction_read_only')::bool, "
    "pg_catalog.pg_is_in_recovery(), "
    "pg_catalog.pg_postmaster_start_time()::text";

// Why the server isn't of this kind, as target_session_attrs names them. Empty if it is.
std::string_view mismatch(std::string_view kind, const server_facts& server) noexcept {
  if (kind == "read-write" && !server.is_writable) return "is read-only";
  if (kind == "read-only" && server.is_writable) return "is not read-only";
  if (kind == "primary" && server.is_standby) return "is a standby";
  if (kind == "standby" && !server.is_standby) return "is no standby";
  return {};
}

// A login at one address, and then the first statement.
class attempt {
 public:
  attempt(const dial_order& order, host_entry server)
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

    login_ = start_connecting(parameters);
    PQsetErrorVerbosity(login_.get(), PQERRORS_VERBOSE);
    PQsetNoticeReceiver(login_.get(), [](void*, const PGresult*) {}, nullptr);
    if (PQstatus(login_.get()) == CONNECTION_BAD) {
      failure_ = explain(login_.get());
    } else {
      name_ =
          std::string{"the server at "} + PQhost(login_.get()) + ", port " + PQport(login_.get());
      events_ = POLLOUT;
    }
  }

  [[nodiscard]] bool is_over() const noexcept { return events_ == 0; }
  [[nodiscard]] pollfd awaited() const noexcept {
    return {.fd = login_ ? PQsocket(login_.get()) : call_.link->socket(),
            .events = events_,
            .revents = 0};
  }
  // When the socket is ready.
  void advance() {
    events_ = 0;
    if (login_) {
      log_in();
    } else {
      read_answer(true);
    }
    heard_at_ = now();
  }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const server_facts& server() const noexcept { return call_.server; }
  [[nodiscard]] const std::optional<connect_failure>& failure() const noexcept { return failure_; }
  // Once it is over without a failure.
  [[nodiscard]] answered_call take_call() noexcept { return std::move(call_); }

  [[nodiscard]] moment heard_at() const noexcept { return heard_at_; }
  [[nodiscard]] moment deadline() const noexcept { return deadline_; }
  void postpone(moment::duration time) noexcept { deadline_ += time; }

 private:
  void log_in() {
    const PostgresPollingStatusType state = PQconnectPoll(login_.get());
    if (state == PGRES_POLLING_FAILED) {
      failure_ = explain(login_.get());
    } else if (state == PGRES_POLLING_OK) {
      ask();
    } else {
      events_ = state == PGRES_POLLING_READING ? POLLIN : POLLOUT;
    }
  }

  void ask() {
    descriptor duplicate{::fcntl(PQsocket(login_.get()), F_DUPFD_CLOEXEC, 0)};
    if (!duplicate) {
      failure_ = failed_connect(std::generic_category().message(errno), false);
      return;
    }
    call_.link = std::make_unique<connection>(std::move(login_), std::move(duplicate),
                                              order_->statement_cache_size);
    asked_at_ = now();
    deadline_ = asked_at_ + order_->parameters.timeout();
    call_.link->queue({.sql = first_statement_sql, .cached = false, .rows = delivery::kept});
    call_.link->seal();
    read_answer(false);
  }

  void read_answer(bool read) {
    connection& link = *call_.link;
    if (const progress state = link.advance(read); state != progress::done) {
      events_ = state == progress::needs_either ? POLLIN | POLLOUT : POLLIN;
      return;
    }
    link.round_trip = now() - asked_at_;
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
    server.is_writable = !is_read_only;
    // A pooler makes up the process id that it gives its clients.
    server.has_pooler = backend != PQbackendPID(link.handle());
    server.rounds_floats = float_digits < 1;
  }

  static moment now() noexcept { return std::chrono::steady_clock::now(); }

  const dial_order* order_;
  std::string name_;
  connection_handle login_;  // Until call_ has it.
  answered_call call_;
  std::optional<connect_failure> failure_;
  short events_ = 0;
  moment heard_at_ = now();
  moment asked_at_;
  moment deadline_;
};

// One pass over the addresses, for one kind of server. Each has a deadline of its own. Silent ones
// stay in the race, since they may only be slow, and meanwhile those that said no are asked again,
// since one may have been promoted.
class race {
 public:
  race(const dial_order& order, const std::vector<host_entry>& hosts, std::string_view kind)
      : order_{order}, kind_{kind}, untried_{hosts.begin(), hosts.end()} {}

  std::variant<answered_call, connect_failure> run() {
    while (!untried_.empty() || !attempts_.empty()) {
      if (attempts_.empty() || now() >= next_start_) start_next();
      if (!attempts_.empty() && !wait()) return failed_connect("the pool is closing", false);
      for (auto each = attempts_.begin(); each != attempts_.end();) {
        if (each->is_over() && !each->failure() && mismatch(kind_, each->server()).empty())
          return each->take_call();
        if (each->is_over() || now() >= deadline_of(*each)) {
          note_loser(*each);
          each = attempts_.erase(each);
        } else {
          ++each;
        }
      }
    }
    std::string all;
    for (const auto& [server, cause] : causes_) all += (all.empty() ? "" : "; ") + cause;
    return failed_connect(all, was_rejected_ && !may_relent_,
                          {.sqlstate = sqlstate_, .message = all});
  }

 private:
  static moment now() noexcept { return std::chrono::steady_clock::now(); }

  void start_next() {
    next_start_ = now() + head_start;
    if (untried_.empty() && now() < last_repeat_) untried_.swap(refused_);
    if (untried_.empty()) return;
    const host_entry next = untried_.front();
    untried_.pop_front();
    if (!needs_look_up(next)) {
      attempts_.emplace_back(order_, next);
      return;
    }
    next_start_ = {};
    const moment asked = now();
    auto found = look_up(next);
    for (attempt& each : attempts_) each.postpone(now() - asked);  // They were not attended to.
    if (auto* addresses = std::get_if<0>(&found)) {
      move_to_front(*addresses, [&](auto& each) { return each == order_.favourite; });
      untried_.insert(untried_.begin(), addresses->begin(), addresses->end());
    } else {
      causes_[next.key()] = std::get<1>(found);
    }
  }

  // Moves on those that can. False if it is told to stop.
  bool wait() {
    patience limit{.deadline = next_start_, .stop = order_.stop};
    std::vector<pollfd> sockets;
    for (const attempt& each : attempts_) {
      if (each.is_over()) return true;
      sockets.push_back(each.awaited());
      limit.deadline = std::min(limit.deadline, deadline_of(each));
    }
    if (wait_for_any(sockets, limit) == wake_up::stopped) return false;
    for (std::size_t i = 0; i < sockets.size(); ++i) {
      if (sockets[i].revents == 0) continue;
      attempts_[i].advance();
      next_start_ = now() + head_start;
    }
    return true;
  }

  // For an attempt that has failed, has reached the wrong kind of server, or is overdue.
  void note_loser(const attempt& tried) {
    if (!untried_.empty()) next_start_ = {};
    const host_entry& server = tried.server().place;
    // libpq names only the address.
    const bool is_named =
        !server.name.empty() && !server.address.empty() && server.name != server.address;
    const std::string prefix = is_named ? server.name + ": " : "";
    std::string& cause = causes_[server.key() + ' ' + server.address];
    if (!tried.is_over()) {
      cause = "no answer from " + tried.name();
      return;
    }
    const std::optional<connect_failure>& failure = tried.failure();
    if (!failure) {
      cause = tried.name() + ' ' + std::string{mismatch(kind_, tried.server())};
      may_relent_ = true;
      refused_.push_back(server);
      return;
    }
    const connect_failure& failed = *failure;
    cause = prefix + failed.cause.what();
    const std::string& sqlstate = failed.cause.sqlstate();
    if (!sqlstate.empty() && !was_rejected_) sqlstate_ = sqlstate;
    if (!failed.permanent) {
      may_relent_ = may_relent_ || !sqlstate.empty();
      refused_.push_back(server);
    } else if (!std::exchange(was_rejected_, true)) {
      // It may be an old primary that was fenced off, so the others still get a short while.
      rejected_at_ = last_repeat_ = now();
    }
  }

  [[nodiscard]] moment deadline_of(const attempt& tried) const noexcept {
    const bool is_hurried = was_rejected_ && !may_relent_;
    return is_hurried ? std::min(tried.deadline(),
                                 std::max(rejected_at_, tried.heard_at()) + (2 * head_start))
                      : tried.deadline();
  }

  const dial_order& order_;
  std::string_view kind_;
  std::deque<host_entry> untried_;
  std::deque<host_entry> refused_;
  std::vector<attempt> attempts_;
  moment next_start_;
  moment last_repeat_ = now() + order_.parameters.timeout();
  std::map<std::string, std::string> causes_;  // By address.
  std::string sqlstate_;
  bool was_rejected_ = false;  // By a server, for good.
  moment rejected_at_;
  bool may_relent_ = false;  // A server has answered, and may say yes later.
};

std::vector<std::string_view> kinds_to_try(const dial_order& order,
                                           const std::vector<host_entry>& hosts) {
  if (order.purpose == dial_purpose::ask_others) return {"read-write"};
  const std::string& wanted = order.parameters.wanted_kind();
  if (wanted == "prefer-standby") return {"standby", "any"};
  // An old primary that was made read-only is still no standby.
  if (wanted == "primary" && hosts.size() > 1) return {"read-write", "primary"};
  if (!wanted.empty()) return {wanted};
  if (!order.wants_primary || hosts.size() == 1) return {"any"};
  const bool is_one_host = std::ranges::all_of(
      hosts, [&](const host_entry& each) { return each.key() == hosts.front().key(); });
  if (is_one_host) return {"read-write", "any"};
  return {"read-write"};
}

}  // namespace

connect_failure failed_connect(std::string message, bool permanent, diagnostics report) {
  return {.cause = {errc::connect_failed, std::move(message), std::move(report)},
          .permanent = permanent};
}

bool is_transient(std::string_view sqlstate) noexcept {
  return sqlstate.starts_with("53") || sqlstate.starts_with("57P") ||
         (sqlstate.starts_with("08") && sqlstate != "08P01");
}

std::variant<const reply*, connect_failure> finish_step(connection& link, std::string_view what) {
  const std::string prefix = std::string{what} + " failed: ";
  const reply& answer = link.finish();
  if (link.is_lost()) return failed_connect(prefix + link.loss().message, false, link.loss());
  if (answer.failure) {
    return failed_connect(prefix + sql_error(*answer.failure).what(),
                          !is_transient(answer.failure->sqlstate), *answer.failure);
  }
  if (PQtransactionStatus(link.handle()) == PQTRANS_IDLE) return &answer;
  return failed_connect(prefix + "it left a transaction open", true);
}

std::variant<answered_call, connect_failure> dial(const dial_order& order) {
  std::vector<host_entry> hosts = order.parameters.hosts();
  // Of several hosts, each is looked up only when its turn comes.
  if (hosts.size() == 1 && needs_look_up(hosts.front())) {
    auto found = look_up(hosts.front());
    if (auto* why = std::get_if<1>(&found)) return failed_connect(std::move(*why), false);
    hosts = std::get<0>(std::move(found));
  }
  if (order.purpose == dial_purpose::ask_others && order.favourite) {
    std::erase_if(hosts,
                  [&](const host_entry& each) { return each.key() == order.favourite->key(); });
  }
  if (order.parameters.balances_load()) {
    std::ranges::shuffle(hosts, std::random_device{});
  } else if (const auto& favourite = order.favourite) {
    move_to_front(hosts, [&](const host_entry& each) {
      return each.key() == favourite->key() &&
             (each.address.empty() || each.address == favourite->address);
    });
  }

  const std::vector<std::string_view> kinds = kinds_to_try(order, hosts);
  for (std::size_t i = 0;; ++i) {
    auto outcome = race{order, hosts, kinds[i]}.run();
    const auto* failed = std::get_if<connect_failure>(&outcome);
    if (failed == nullptr || failed->permanent || i + 1 == kinds.size()) return outcome;
  }
}

}  // namespace copool::detail
