#include "postgres/request.hpp"

#include <string>

namespace copool::detail {
namespace {

// The server drops a connection that sends a message of 1 GiB.
constexpr std::size_t longest_statement = std::size_t{1000} * 1000 * 1000;

error refusal_of(std::string why) { return {errc::bad_argument, std::move(why)}; }

}  // namespace

expected<sql_facts> check_statement(const statement& work, request_mode mode) {
  if (work.text.size() > longest_statement) return refusal_of("the statement is longer than 1 GB");
  if (work.text.find('\0') != std::string::npos) return refusal_of("the statement contains a NUL");
  if (const error* bad = work.arguments.failure()) return *bad;
  if (mode == request_mode::script) {
    // Taking a long script apart would cost more than the cache could save.
    return sql_facts{.upsets_names =
                         mentions(work.text, "temp") || mentions(work.text, "search_path")};
  }

  const sql_facts facts = facts_of(work.text);
  if (mode == request_mode::chain && facts.session_use != nullptr) {
    return refusal_of(std::string{facts.session_use} +
                      " needs a session, which a shared statement doesn't have: use acquire()");
  }
  const statement_kind kind = facts.kind;
  if ((kind == statement_kind::copy_in) != (mode == request_mode::copy_in)) {
    return refusal_of("COPY ... FROM STDIN, and nothing else, is run by copy_in()");
  }
  if ((kind == statement_kind::copy_out) != (mode == request_mode::copy_out)) {
    return refusal_of("COPY ... TO STDOUT, and nothing else, is run by copy_out()");
  }
  if (facts.has_several && (kind == statement_kind::copy_in || kind == statement_kind::copy_out)) {
    return refusal_of("a COPY must be the only statement in its text");
  }
  // The server would ignore surplus arguments. PREPARE and CREATE FUNCTION have $n of their own.
  if ((kind == statement_kind::plannable || !work.arguments.empty()) &&
      facts.placeholders != work.arguments.size()) {
    return refusal_of("the statement takes " + std::to_string(facts.placeholders) +
                      " arguments, but has " + std::to_string(work.arguments.size()));
  }
  return facts;
}

std::optional<error> check_for_pooler(const sql_facts& facts) {
  if (facts.lasting_use == nullptr) return std::nullopt;
  return refusal_of(
      std::string{facts.lasting_use} +
      " needs a session, which this base doesn't have behind its pooler. Use what ends with the "
      "transaction (a request's settings, SET LOCAL, pg_advisory_xact_lock, ON COMMIT DROP), or a "
      "base that connects directly. If the pooler is in session mode, set the base's pooler to "
      "session");
}

}  // namespace copool::detail
