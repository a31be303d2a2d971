#include "postgres/dialing.hpp"

#include "postgres/dial_attempt.hpp"
#include "postgres/patience.hpp"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <utility>
#include <vector>

namespace copool::detail {
namespace {

using moment = std::chrono::steady_clock::time_point;

// When no address has said anything for this long, the next is tried beside them.
constexpr std::chrono::milliseconds head_start{400};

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

// Why the server isn't of this kind, as target_session_attrs names them. Empty if it is.
std::string_view mismatch(std::string_view kind, const server_facts& server) noexcept {
  if (kind == "read-write" && !server.is_writable) return "is read-only";
  if (kind == "read-only" && !server.is_read_only) return "is not read-only";
  if (kind == "primary" && server.is_standby) return "is a standby";
  if (kind == "standby" && !server.is_standby) return "is no standby";
  return {};
}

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
    for (dial_attempt& each : attempts_)
      each.postpone(now() - asked);  // They were not attended to.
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
    for (const dial_attempt& each : attempts_) {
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
  void note_loser(const dial_attempt& tried) {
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

  [[nodiscard]] moment deadline_of(const dial_attempt& tried) const noexcept {
    // One that has taken the login is the better witness, and may only be a busy pooler.
    const bool is_hurried = was_rejected_ && !may_relent_ && !tried.is_logged_in();
    return is_hurried ? std::min(tried.deadline(),
                                 std::max(rejected_at_, tried.heard_at()) + (2 * head_start))
                      : tried.deadline();
  }

  const dial_order& order_;
  std::string_view kind_;
  std::deque<host_entry> untried_;
  std::deque<host_entry> refused_;
  std::vector<dial_attempt> attempts_;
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
