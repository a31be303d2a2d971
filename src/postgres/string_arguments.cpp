#include "postgres/string_arguments.hpp"

#include "postgres/sql_facts.hpp"

#include <copool/detail/array_codecs.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace copool::detail {
namespace {

struct placeholder {
  std::string_view text;
  std::size_t index = 0;  // From 0.
  bool is_cast = false;
  bool is_unhinted = false;
};

bool is_null_test(sql_token before, sql_scanner rest) noexcept {
  // After an operator, the test is of the whole expression.
  if (!before.is_any({"(", ",", "select", "where", "on", "having", "and", "or", "not", "when"}))
    return false;
  sql_token next = rest.next();
  if (!next.is("is")) return next.is_any({"isnull", "notnull"});
  next = rest.next();
  return (next.is("not") ? rest.next() : next).is("null");
}

// Those that stand for one of `count` arguments.
std::vector<placeholder> placeholders_in(std::string_view sql, std::size_t count) {
  std::vector<placeholder> found;
  std::vector<bool> brackets{false};  // For each that is open, whether it takes any type.
  sql_scanner scanner{sql};
  std::array<sql_token, 4> seen;  // The newest first.
  const auto& [token, before, earlier, earliest] = seen;
  while ((seen = {scanner.next(), token, before, earlier}).front()) {
    if (token.is_any({"(", "["})) {
      const bool is_builtin = !earlier.is(".") || earliest.is("pg_catalog");
      brackets.push_back(token.is("(") && is_builtin && takes_any_type(before));
    }
    if (token.is_any({")", "]"}) && brackets.size() > 1) brackets.pop_back();
    const std::size_t number = token.placeholder_number();
    if (number == 0 || number > count) continue;
    sql_scanner rest = scanner;
    const sql_token next = rest.next();
    const bool stands_alone = before.is_any({"(", ","}) && next.is_any({")", ","});
    const bool is_pattern = before.is("(") && earlier.is_any({"format", "concat_ws"});
    found.push_back(
        {.text = token.text(),
         .index = number - 1,
         .is_cast = (next.is(":") && rest.next().is(":")) || (before.is("(") && next.is("as")),
         .is_unhinted =
             (brackets.back() && stands_alone && !is_pattern) || is_null_test(before, scanner)});
  }
  return found;
}

// Types that the server converts implicitly either exactly or not at all.
bool compares_exactly(oid type) noexcept {
  constexpr oid first_of_users{16384};
  return type >= first_of_users ||
         is_one_of<oid::boolean, oid::int2, oid::int4, oid::int8, oid::uuid, oid::json, oid::jsonb>(
             type);
}

}  // namespace

bool takes_any_type(sql_token function) noexcept {
  return function.is_any({"concat", "concat_ws", "format", "json_build_array", "json_build_object",
                          "json_object_agg", "jsonb_build_array", "jsonb_build_object",
                          "jsonb_object_agg", "num_nonnulls", "num_nulls"});
}

std::string type_unhinted_strings(std::string_view sql, wire_arguments& arguments) {
  const auto count = static_cast<std::size_t>(arguments.count());
  const std::vector<placeholder> uses = placeholders_in(sql, count);
  std::vector<bool> is_hinted(count);
  for (const placeholder& each : uses) {
    if (!each.is_unhinted) is_hinted[each.index] = true;
  }
  std::string rewritten;
  std::vector<std::size_t> twins(count);  // Their numbers, or 0.
  for (const placeholder& each : uses) {
    if (!each.is_unhinted || !arguments.is_untyped(each.index)) continue;
    if (!is_hinted[each.index]) {
      arguments.type_as_text(each.index);
      continue;
    }
    std::size_t& twin = twins[each.index];
    if (twin == 0) twin = arguments.add_text_twin(each.index);
    const auto length = static_cast<std::size_t>(each.text.data() - sql.data());
    rewritten.append(sql.substr(0, length)).append('$' + std::to_string(twin));
    sql.remove_prefix(length + each.text.size());
  }
  return rewritten.append(sql);
}

bool may_keep_inferred_types(std::string_view sql, std::span<const Oid> declared,
                             const PGresult& description) {
  const bool only_compares = facts_of(sql).is_select;
  return std::ranges::all_of(placeholders_in(sql, declared.size()), [&](const placeholder& each) {
    if (declared[each.index] != InvalidOid || each.is_cast) return true;
    const oid inferred{PQparamtype(&description, static_cast<int>(each.index))};
    const oid element = element_of(inferred).value_or(oid::untyped);
    const oid type = element == oid::untyped ? inferred : element;
    return type == oid::text || type == oid::varchar || (only_compares && compares_exactly(type));
  });
}

}  // namespace copool::detail
