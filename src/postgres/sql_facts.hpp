#pragma once

#include "postgres/sql_text.hpp"

#include <cstddef>
#include <string_view>

namespace copool::detail {

// What a statement's text shows. It can't show what the functions that it calls will do.
struct sql_facts {
  std::size_t hash = 0;
  std::size_t placeholders = 0;  // The highest n of any $n.
  statement_kind kind = statement_kind::other;
  bool is_select = false;
  bool has_several = false;  // More than one statement.
  // It has a literal that may be a time, whose meaning preparing it would freeze.
  bool has_time_literal = false;
  bool reads_sequence_state = false;  // By currval or lastval.
  bool may_lack_hints = false;        // Of an argument's type. See type_unhinted_strings().
  bool calls_set_config = false;
  bool sets_path = false;
  bool upsets_names = false;  // In a way that no key can tell apart, as a temporary table does.
  // What it would leave in the session or needs from it, for a message. Null if nothing.
  const char* session_use = nullptr;
  // The same, but for what ends with a transaction.
  const char* lasting_use = nullptr;

  [[nodiscard]] bool is_cacheable() const noexcept {
    return kind == statement_kind::plannable && !has_time_literal;
  }
};

// Each thread remembers the texts that it has seen lately.
[[nodiscard]] sql_facts facts_of(std::string_view sql);
// Only `lasting_use` is filled in.
[[nodiscard]] sql_facts facts_of_script(std::string_view sql);

}  // namespace copool::detail
