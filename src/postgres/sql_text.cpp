#include "postgres/sql_text.hpp"

#include "common/ascii.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace copool::detail {
namespace {

constexpr bool is_space(char c) noexcept { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) noexcept {
  return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Each of these gives the length of what starts `text`, or all of it if that is unterminated.

std::size_t block_comment_length(std::string_view text) noexcept {
  std::size_t depth = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    if (text[i] == '/' && text[i + 1] == '*') {
      ++depth;
      ++i;
    } else if (text[i] == '*' && text[i + 1] == '/') {
      if (--depth == 0) return i + 2;
      ++i;
    }
  }
  return text.size();
}

std::size_t quoted_length(std::string_view text, bool backslash_escapes) noexcept {
  const char quote = text.front();
  for (std::size_t i = 1; i < text.size(); ++i) {
    const bool doubled = text[i] == quote && i + 1 < text.size() && text[i + 1] == quote;
    if (doubled || (backslash_escapes && text[i] == '\\')) {
      ++i;
    } else if (text[i] == quote) {
      return i + 1;
    }
  }
  return text.size();
}

// A dollar-quoted string, or else a placeholder.
std::size_t dollar_length(std::string_view text) noexcept {
  std::size_t end = 1;
  while (end < text.size() && (is_letter(text[end]) || is_digit(text[end]))) ++end;
  if (end == text.size() || text[end] != '$' || is_digit(text[1])) return end;
  const std::string_view tag = text.substr(0, end + 1);
  const std::size_t closing = text.find(tag, tag.size());
  return closing == std::string_view::npos ? text.size() : closing + tag.size();
}

statement_kind classify_copy(sql_scanner& scanner) noexcept {
  int depth = 0;
  while (const sql_token token = scanner.next()) {
    depth += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
    if (depth != 0 || !token.is_any({"from", "to"})) continue;
    if (!scanner.next().is_any({"stdin", "stdout"})) break;
    return token.is("from") ? statement_kind::copy_in : statement_kind::copy_out;
  }
  return statement_kind::other;
}

}  // namespace

bool sql_token::is(std::string_view lower) const noexcept {
  return std::ranges::equal(text_, lower, {}, to_lower);
}

bool sql_token::is_any(std::initializer_list<std::string_view> lower) const noexcept {
  return std::ranges::any_of(lower, [this](std::string_view each) { return is(each); });
}

std::size_t sql_token::placeholder_number() const noexcept {
  std::size_t number = 0;
  if (text_.starts_with('$'))
    std::from_chars(text_.data() + 1, text_.data() + text_.size(), number);
  return number;
}

void sql_scanner::skip_blanks() noexcept {
  while (!rest_.empty()) {
    if (is_space(rest_.front())) {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("--")) {
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    } else if (rest_.starts_with("/*")) {
      rest_.remove_prefix(block_comment_length(rest_));
    } else {
      return;
    }
  }
}

std::size_t sql_scanner::token_length() const noexcept {
  const char first = rest_.front();
  if (first == '\'' || first == '"') return quoted_length(rest_, false);
  if (first == '$') return dollar_length(rest_);
  if (to_lower(first) == 'e' && rest_.substr(1).starts_with('\'')) {
    return 1 + quoted_length(rest_.substr(1), true);
  }
  if (!is_letter(first) && !is_digit(first)) return 1;
  std::size_t end = 1;
  while (end < rest_.size() &&
         (is_letter(rest_[end]) || is_digit(rest_[end]) || rest_[end] == '$')) {
    ++end;
  }
  return end;
}

sql_token sql_scanner::next() noexcept {
  skip_blanks();
  if (rest_.empty()) return {};
  const sql_token token{rest_.substr(0, token_length())};
  rest_.remove_prefix(token.text().size());
  return token;
}

statement_kind classify(std::string_view sql) noexcept {
  sql_scanner scanner{sql};
  sql_token first = scanner.next();
  while (first.is(";")) first = scanner.next();

  if (first.is_any(
          {"select", "insert", "update", "delete", "with", "values", "table", "merge", "("})) {
    return statement_kind::plannable;
  }
  if (first.is_any({"commit", "end"}) ||
      (first.is("prepare") && scanner.next().is("transaction"))) {
    return statement_kind::commit;
  }
  if (first.is_any({"rollback", "abort"})) {
    sql_token next = scanner.next();
    if (next.is_any({"work", "transaction"})) next = scanner.next();
    const bool to_savepoint = next.is("to");
    return to_savepoint ? statement_kind::other_control : statement_kind::rollback;
  }
  if (first.is_any({"begin", "start", "savepoint", "release"})) {
    return statement_kind::other_control;
  }
  return first.is("copy") ? classify_copy(scanner) : statement_kind::other;
}

std::vector<std::string_view> split_script(std::string_view sql) {
  std::vector<std::string_view> statements;
  sql_scanner scanner{sql};
  bool in_function_body = false;  // Of BEGIN ATOMIC, which has an END of its own.
  sql_token previous{";"};
  for (sql_token token = scanner.next(); token; previous = std::exchange(token, scanner.next())) {
    if (previous.is("begin") && token.is("atomic")) in_function_body = true;
    if (in_function_body) {
      in_function_body = !(token.is("end") && previous.is_any({";", "atomic"}));
    } else if (previous.is(";") && !token.is(";")) {
      const std::string_view rest =
          sql.substr(static_cast<std::size_t>(token.text().data() - sql.data()));
      if (!statements.empty()) statements.back().remove_suffix(rest.size());
      statements.push_back(rest);
    }
  }
  return statements;
}

bool script_ends_transaction(std::string_view sql) {
  return std::ranges::any_of(split_script(sql), ends_transaction, classify);
}

bool mentions(std::string_view text, std::string_view lower) noexcept {
  return !std::ranges::search(text, lower, {}, to_lower).empty();
}

}  // namespace copool::detail
