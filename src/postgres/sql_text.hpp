#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace copool::detail {

// A keyword, name, literal or punctuation mark of a statement.
class sql_token {
 public:
  sql_token() = default;
  explicit sql_token(std::string_view text) noexcept : text_{text} {}

  // `lower` is in lower case; the token may be in any.
  [[nodiscard]] bool is(std::string_view lower) const noexcept;
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> lower) const noexcept;
  // The n of $n, or 0.
  [[nodiscard]] std::size_t placeholder_number() const noexcept;
  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  explicit operator bool() const noexcept { return !text_.empty(); }

 private:
  std::string_view text_;
};

// Splits SQL into tokens, skipping white space and comments. A quoted string or name is one token.
class sql_scanner {
 public:
  explicit sql_scanner(std::string_view sql) noexcept : rest_{sql} {}

  // An empty token at the end.
  [[nodiscard]] sql_token next() noexcept;

 private:
  void skip_blanks() noexcept;
  [[nodiscard]] std::size_t token_length() const noexcept;

  std::string_view rest_;
};

enum class statement_kind : unsigned char {
  plannable,  // SELECT, INSERT and the like, which gain from being prepared.
  commit,
  rollback,
  other_control,  // BEGIN and savepoints.
  copy_in,        // FROM STDIN.
  copy_out,       // TO STDOUT.
  other,
};

[[nodiscard]] constexpr bool ends_transaction(statement_kind kind) noexcept {
  return kind == statement_kind::commit || kind == statement_kind::rollback;
}

// By its first statement.
[[nodiscard]] statement_kind classify(std::string_view sql) noexcept;

// Each runs up to the start of the next.
[[nodiscard]] std::vector<std::string_view> split_script(std::string_view sql);
[[nodiscard]] bool script_ends_transaction(std::string_view sql);

// `lower` is in lower case; the text may be in any.
[[nodiscard]] bool mentions(std::string_view text, std::string_view lower) noexcept;

}  // namespace copool::detail
