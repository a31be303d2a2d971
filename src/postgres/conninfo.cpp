#include "postgres/conninfo.hpp"

#include "common/ascii.hpp"
#include "common/conninfo_values.hpp"
#include "postgres/diagnostics.hpp"
#include "postgres/sql_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <new>
#include <stdexcept>
#include <utility>

namespace copool::detail {
namespace {

using parameters = std::vector<connect_parameters::parameter>;

// Together these find a vanished host in about a minute.
constexpr std::array<std::pair<const char*, const char*>, 4> tcp_defaults{
    {{"keepalives_idle", "30"},
     {"keepalives_interval", "10"},
     {"keepalives_count", "3"},
     {"tcp_user_timeout", "60000"}}};

parameters take_options(PQconninfoOption* owned) {
  if (owned == nullptr) throw std::bad_alloc{};
  parameters set;
  for (const auto& [keyword, value] : take_values(owned)) set.push_back({keyword, value});
  return set;
}

std::string_view value_of(const parameters& set, std::string_view keyword) {
  const auto found = std::ranges::find(set, keyword, &connect_parameters::parameter::keyword);
  return found != set.end() ? found->value : std::string_view{};
}

// An empty list has one empty item.
std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items(1);
  for (const char each : list) {
    if (each == ',') {
      items.emplace_back();
    } else {
      items.back() += each;
    }
  }
  return items;
}

// libpq quotes what it can't parse, and a mistyped password can end up in any part.
[[noreturn]] void reject(const base_config& base, std::string why) {
  const bool may_hold_password = mentions(base.conninfo, "pass") ||
                                 mentions(base.conninfo, "pwd") || mentions(base.conninfo, "@");
  const std::size_t equals = why.find("\"=\"");
  const std::size_t first = why.find('"', equals == why.find('"') ? equals + 3 : 0);
  if (may_hold_password && first != std::string::npos) {
    why.replace(first, why.rfind('"') + 1 - first, "(text hidden)");
  }
  throw bad_config(base.name, "conninfo", why);
}

bool has_stray_at_sign(std::string_view conninfo) {
  if (!is_uri(conninfo)) return false;
  std::string_view rest = conninfo.substr(conninfo.find("//") + 2);
  rest.remove_prefix(std::min(rest.find_first_of("@/"), rest.size()));
  return rest.size() > 1 && rest.substr(1, rest.find('?') - 1).find('@') != std::string_view::npos;
}

// Errors and events show these values, so a password must not have slipped into one.
void check_value(const base_config& base, const std::string& keyword, std::string_view value) {
  if (keyword.ends_with("password")) return;
  const bool is_name = sql_token{keyword}.is_any({"host", "hostaddr", "dbname", "user", "service"});
  // libpq reads "user= password=x" as a user's name, and "host=db;Password=x" as a host's.
  // Start-up options may set something whose name only ends so.
  const bool has_password = keyword == "options" ? mentions(' ' + std::string{value}, " password=")
                                                 : mentions(value, "password=");
  if (has_password || (is_name && mentions(value, "pwd="))) {
    reject(base, "has a password inside the value of " + keyword +
                     ": spaces separate parameters, and an empty value is written ''");
  }
  // A socket's folder may have an @ anywhere, and an abstract socket's name starts with one.
  const auto has_login = [](const std::string& host) {
    return !host.starts_with('/') && host.find('@', 1) != std::string::npos;
  };
  if ((is_name && mentions(value, "://")) ||
      (keyword.starts_with("host") && std::ranges::any_of(items_of(value), has_login))) {
    reject(base, "has a URI inside the value of " + keyword + ": give it as the whole conninfo");
  }
}

// Zero or less: none is set.
std::chrono::seconds connect_timeout_in(const base_config& base, const parameters& set) {
  std::string_view text = without_outer_space(value_of(set, "connect_timeout"));
  if (text.size() > 1 && text.starts_with('+')) text.remove_prefix(1);
  int seconds = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (!text.empty() && (problem != std::errc{} || end != text.data() + text.size()))
    reject(base, "has a connect_timeout that is no whole number: it is in seconds, with no unit");
  return std::chrono::seconds{seconds};
}

parameters parse(const base_config& base) {
  const std::string conninfo = trimmed_conninfo(base.conninfo);
  if (conninfo.find('\0') != std::string::npos) reject(base, "contains a NUL");
  if (has_stray_at_sign(conninfo)) {
    reject(base,
           "has a stray @: in a URI's user, password or database, write @ as %40 and / as %2F");
  }
  char* problem = nullptr;
  PQconninfoOption* options = PQconninfoParse(conninfo.c_str(), &problem);
  const std::unique_ptr<char, void (*)(void*)> guard{problem, PQfreemem};
  if (problem != nullptr) reject(base, single_line(problem));
  parameters given = take_options(options);
  for (const auto& [keyword, value] : given) check_value(base, keyword, value);

  for (const std::string& port : items_of(value_of(given, "port"))) {
    std::uint16_t number = 0;
    const char* end = port.data() + port.size();
    if (!port.empty() && (std::from_chars(port.data(), end, number).ptr != end || number == 0)) {
      reject(base, "has a port that is no number from 1 to 65535");
    }
  }
  return given;
}

// What libpq makes of `given` with the environment and the service file. It has no call for that
// but to connect, so one keyword gets a bad value, which stops it before any host is looked up.
parameters resolve(parameters given, const char* spoilt_keyword) {
  constexpr std::string_view bad_value = "copool_probe";
  given.push_back({spoilt_keyword, std::string{bad_value}});
  const connection_handle probe = start_connecting(given);
  const std::string problem = single_line(PQerrorMessage(probe.get()));
  if (problem.find(bad_value) == std::string::npos) throw std::runtime_error{problem};
  return take_options(PQconninfo(probe.get()));
}

void append_option(std::string& options, std::string_view text) {
  for (const char each : text) {
    if (each == '\\' || each == ' ' || (each >= '\t' && each <= '\r')) options += '\\';
    options += each;
  }
}

// Of several, the last counts. The server takes any prefix of "true" and "yes".
bool turns_on_read_only(std::string_view options) {
  constexpr std::string_view assignment = "default_transaction_read_only=";
  std::string text = in_lower_case(options);
  std::ranges::replace(text, '-', '_');
  const std::size_t at = text.rfind(assignment);
  if (at == std::string::npos) return false;
  const std::string_view value = std::string_view{text}.substr(at + assignment.size());
  return value.starts_with("on") || value.find_first_of("ty1") == 0;
}

}  // namespace

error bad_config(std::string_view base, std::string_view field, std::string_view why) {
  std::string message = "base \"" + std::string{base} + "\": ";
  return {errc::bad_config, message.append(field).append(": ").append(why)};
}

connection_handle start_connecting(const parameters& parameters) {
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : parameters) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  connection_handle started{PQconnectStartParams(keywords.data(), values.data(), 0)};
  if (!started) throw std::bad_alloc{};
  return started;
}

std::vector<host_entry> connect_parameters::hosts() const {
  const parameters effective = resolve(all_, "sslmode");
  const auto names = items_of(value_of(effective, "host"));
  const auto addresses = items_of(value_of(effective, "hostaddr"));
  const auto ports = items_of(value_of(effective, "port"));
  // libpq has checked that a list of several is as long as the others.
  const auto item = [](const std::vector<std::string>& list, std::size_t index) {
    return list.at(list.size() == 1 ? 0 : index);
  };
  std::vector<host_entry> entries;
  for (std::size_t i = 0; i < std::max(names.size(), addresses.size()); ++i) {
    entries.push_back({item(names, i), item(addresses, i), item(ports, i)});
  }
  return entries;
}

// A connect outlives the request that gave up on it, so that a slow one still gets through.
connect_parameters::connect_parameters(const base_config& base)
    : all_{parse(base)},
      timeout_{std::clamp<std::chrono::milliseconds>(base.acquire_timeout, std::chrono::seconds{5},
                                                     std::chrono::seconds{60})} {
  parameters effective;
  try {
    effective = resolve(all_, "port");  // It is checked after every other value.
    static_cast<void>(hosts());
  } catch (const std::runtime_error& problem) {
    reject(base, problem.what());
  }
  wanted_kind_ = value_of(effective, "target_session_attrs");
  if (wanted_kind_ == "any") wanted_kind_ = value_of(all_, "target_session_attrs");
  balances_load_ = value_of(effective, "load_balance_hosts") == "random";

  const auto add_default = [&](const char* keyword, const std::string& value) {
    if (value_of(effective, keyword).empty()) all_.push_back({keyword, value});
  };
  add_default("fallback_application_name", base.name);
  for (const auto& [keyword, value] : tcp_defaults) add_default(keyword, value);
  all_.push_back({"client_encoding", "UTF8"});

  std::string options{value_of(effective, "options")};
  for (const auto& [name, value] : base.settings) {
    if (name.empty() || name.find('=') != std::string::npos ||
        (name + value).find('\0') != std::string::npos) {
      throw bad_config(base.name, "settings", "a name is empty or has =, or there is a NUL");
    }
    if (sql_token{name}.is("client_encoding") && !sql_token{value}.is_any({"utf8", "utf-8"})) {
      throw bad_config(base.name, "settings", "client_encoding is always UTF8");
    }
    // libpq sends an application_name of its own, which would win over an option.
    if (sql_token{name}.is("application_name")) all_.push_back({"application_name", value});
    options += " -c ";
    append_option(options, name + '=' + value);
  }
  if (!base.settings.empty() && base.pooler == pooler_mode::transaction) {
    throw bad_config(base.name, "settings", settings_need_a_session);
  }
  asks_for_read_only_ = turns_on_read_only(options);
  // A pooler refuses options.
  if (!base.settings.empty() && base.pooler == pooler_mode::detect)
    all_.push_back({"options", std::move(options)});

  all_.shrink_to_fit();  // A pool may have thousands.

  if (const auto given = connect_timeout_in(base, effective); given.count() > 0) timeout_ = given;
}

}  // namespace copool::detail
