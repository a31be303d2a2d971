#include "postgres/sql_facts.hpp"

#include "postgres/string_arguments.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace copool::detail {
namespace {

sql_token unquoted(sql_token name) noexcept {
  const std::string_view text = name.text();
  return text.size() > 2 && text.front() == '"' ? sql_token{text.substr(1, text.size() - 2)} : name;
}

// The scanner stands after "set_config(". Only a literal true makes it local.
bool sets_locally(sql_scanner scanner) noexcept {
  sql_token last;
  int commas = 0;
  int tokens = 0;
  for (int depth = 0; const sql_token token = scanner.next();) {
    depth +=
        static_cast<int>(token.is_any({"(", "["})) - static_cast<int>(token.is_any({")", "]"}));
    if (depth < 0) break;
    if (commas == 2 && ++tokens == 1) last = token;
    if (commas == 2 && tokens > 1 && !token.is_any({":", "bool", "boolean"})) return false;
    if (depth == 0 && token.is(",")) ++commas;
  }
  return last.is_any({"true", "'t'", "'true'", "'on'"});
}

const char* session_use_of_command(sql_token first, statement_kind kind) noexcept {
  if (ends_transaction(kind) || kind == statement_kind::other_control) return "transaction control";
  if (first.is_any({"set", "reset", "discard", "load"})) return "a change of session settings";
  if (first.is_any({"listen", "unlisten"})) return "LISTEN";
  if (first.is_any({"prepare", "execute", "deallocate"})) return "a prepared statement";
  if (first.is_any({"declare", "fetch", "move", "close"})) return "a cursor";
  return first.is("copy") ? "COPY" : nullptr;
}

// `rest` stands after the first token.
bool command_outlasts_transaction(sql_token first, sql_scanner rest) noexcept {
  sql_token next = rest.next();
  if (first.is("set")) return !next.is_any({"local", "transaction", "constraints"});
  if (first.is("prepare")) return !next.is("transaction");
  if (!first.is("declare"))
    return first.is_any({"reset", "discard", "load", "listen", "execute", "deallocate"});
  for (; next && !next.is("for"); next = rest.next()) {
    if (next.is("with") && rest.next().is("hold")) return true;
  }
  return false;
}

constexpr const char* temporary_object = "a temporary object";

// The three latest tokens, the newest first.
using trail = std::array<sql_token, 3>;

// `rest` stands after the newest token.
const char* session_use_at(const trail& seen, sql_scanner rest) noexcept {
  const auto& [token, previous, earlier] = seen;
  const sql_token name = unquoted(token);
  if (token.is("(")) {
    const sql_token function = unquoted(previous);
    if (function.is("set_config") && !sets_locally(rest)) return "a session-level set_config";
    if (function.is_any({"pg_advisory_lock", "pg_advisory_lock_shared", "pg_try_advisory_lock",
                         "pg_try_advisory_lock_shared"})) {
      return "a session-level advisory lock";
    }
  }
  if (previous.is("update") && name.is("pg_catalog") && rest.next().is(".")) {
    return unquoted(rest.next()).is("pg_settings") ? "a change of session settings" : nullptr;
  }
  if (previous.is("update") && name.is("pg_settings")) return "a change of session settings";
  const bool creates = previous.is_any({"create", "replace", "local", "global"}) ||
                       (previous.is("into") && !earlier.is_any({"insert", "merge"}));
  return name.is("pg_temp") || (creates && token.is_any({"temp", "temporary"})) ? temporary_object
                                                                                : nullptr;
}

// For a token at which a temporary object is named. `rest` stands after it.
bool creates_lasting_object(const trail& seen, sql_scanner rest) noexcept {
  const bool names_new_object = seen[2].is_any({"create", "replace", "not"}) ||
                                (seen[1].is("into") && !seen[2].is_any({"insert", "merge"}));
  if (unquoted(seen[0]).is("pg_temp") && !names_new_object) return false;
  for (sql_token token = rest.next(); token; token = rest.next()) {
    if (token.is("commit") && rest.next().is("drop")) return false;
  }
  return true;
}

// 'today' and '2024-01-01' are read once, at Parse, by that moment's clock and time zone.
bool may_be_time_literal(std::string_view token) noexcept {
  if (token.size() < 3 || (token.back() != '\'' && token.back() != '$')) return false;
  std::size_t numbers = 0;
  sql_scanner words{token.substr(token.find(token.back(), token.back() == '$' ? 1 : 0) + 1)};
  while (const sql_token word = words.next()) {
    if (word.is_any({"now", "today", "tomorrow", "yesterday"})) return true;
    const auto digits =
        std::ranges::count_if(word.text(), [](char c) { return c >= '0' && c <= '9'; });
    if (digits >= 6 || (digits > 0 && ++numbers == 2)) return true;
  }
  return false;
}

bool may_lack_hint(const trail& seen) noexcept {
  if (seen[0].is("(")) return takes_any_type(seen[1]);
  return seen[1].placeholder_number() > 0 && seen[0].is_any({"is", "isnull", "notnull"});
}

sql_facts examine(std::string_view sql, std::size_t hash) noexcept {
  sql_facts facts{.hash = hash, .kind = classify(sql)};
  sql_scanner scanner{sql};
  sql_token first = scanner.next();
  while (first.is(";")) first = scanner.next();
  facts.is_select = first.is_any({"select", "values", "table"});
  facts.session_use = session_use_of_command(first, facts.kind);
  if (command_outlasts_transaction(first, scanner)) facts.lasting_use = facts.session_use;
  bool judged_temporary = false;  // Once is enough, and more could take quadratic time.
  trail seen{first};
  while (const sql_token token = scanner.next()) {
    seen = {token, seen[0], seen[1]};
    const std::string_view text = token.text();
    facts.placeholders = std::max(facts.placeholders, token.placeholder_number());
    facts.may_lack_hints = facts.may_lack_hints || may_lack_hint(seen);
    facts.calls_set_config = facts.calls_set_config || unquoted(token).is("set_config");
    facts.has_several = facts.has_several || (seen[1].is(";") && !token.is(";"));
    facts.has_time_literal = facts.has_time_literal || may_be_time_literal(text);
    const char* use = facts.lasting_use == nullptr ? session_use_at(seen, scanner) : nullptr;
    if (token.is("(") && unquoted(seen[1]).is_any({"currval", "lastval"})) {
      facts.reads_sequence_state = true;
      if (facts.session_use == nullptr) facts.session_use = "currval or lastval";
    }
    if (facts.session_use == nullptr) facts.session_use = use;
    const bool is_passing = use == temporary_object && (std::exchange(judged_temporary, true) ||
                                                        !creates_lasting_object(seen, scanner));
    if (use != nullptr && !is_passing) facts.lasting_use = use;
  }
  facts.upsets_names = judged_temporary;
  facts.sets_path = (first.is("set") || facts.calls_set_config) && mentions(sql, "search_path");
  return facts;
}

}  // namespace

sql_facts facts_of(std::string_view sql) {
  constexpr std::size_t remembered = 2048;
  constexpr std::size_t longest_remembered = 4096;
  const std::size_t hash = std::hash<std::string_view>{}(sql);
  if (sql.empty() || sql.size() > longest_remembered) return examine(sql, hash);

  static thread_local std::vector<std::pair<std::string, sql_facts>> seen(remembered);
  auto& [text, facts] = seen[hash % remembered];
  if (text != sql) {
    text = sql;
    facts = examine(sql, hash);
  }
  return facts;
}

sql_facts facts_of_script(std::string_view sql) {
  for (const std::string_view each : split_script(sql)) {
    if (const char* use = examine(each, 0).lasting_use) return {.lasting_use = use};
  }
  return {};
}

}  // namespace copool::detail
