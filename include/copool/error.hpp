#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <type_traits>

namespace copool {

/// Why an operation failed. Cancellation is `asio::error::operation_aborted` instead.
enum class errc {
  acquire_timeout = 1,  ///< No connection in time. The message names the holders or the cause.
  connect_failed,       ///< The server refused for good: wrong password, database or setting.
  connection_lost,      ///< The connection broke, and nothing sent on it can have committed.
  outcome_unknown,      ///< The connection broke after something that could commit was sent.
  sql_error,            ///< The server rejected a statement: see `error::sqlstate()`.
  unknown_base,         ///< The pool has no such base.
  pool_closed,          ///< The pool is closed or destroyed.
  detached,             ///< The object no longer has a connection.
  bad_config,           ///< A configuration field is wrong.
  bad_argument,         ///< A statement or one of its arguments can't be sent.
  bad_conversion,       ///< A cell doesn't fit the type it is read as.
  bad_shape,            ///< A result lacks the row or column asked for, or has too many.
  busy,                 ///< Another operation, stream or COPY is using the connection.
  query_timeout,        ///< A statement passed its deadline and is being cancelled.
  queue_full,           ///< `max_shared_queue` statements are waiting already.
  user_exception,       ///< Your code threw under `async`, in the `nothrow` form: see `cause()`.
};

const std::error_category& error_category() noexcept;

inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

/// The fields of a server's error report. Those it didn't send are empty.
struct diagnostics {
  std::string sqlstate{};
  std::string severity{};
  std::string message{};
  std::string detail{};
  std::string hint{};
  std::string context{};
  std::string schema{};
  std::string table{};
  std::string column{};
  std::string data_type{};
  std::string constraint{};
  /// The character in the statement's text that the report points at, from 1; otherwise 0.
  int position = 0;
  /// In a pipeline, the index of the statement that failed.
  std::optional<std::size_t> statement{};
};

/// The one exception that copool throws. Copies are cheap.
class error : public std::system_error {
 public:
  error(std::error_code code, std::string message, diagnostics server = {});
  /// An `errc::user_exception` with the text of `thrown`, which must not be null.
  [[nodiscard]] static error caused_by(const std::exception_ptr& thrown);

  [[nodiscard]] const char* what() const noexcept override;
  /// The server's five-character code, or empty if the server didn't cause this error.
  [[nodiscard]] const std::string& sqlstate() const noexcept { return server().sqlstate; }
  [[nodiscard]] const diagnostics& server() const noexcept;
  /// The exception behind an `errc::user_exception`. Null for any other error.
  [[nodiscard]] std::exception_ptr cause() const noexcept;

 private:
  struct report;
  std::shared_ptr<const report> report_;
};

}  // namespace copool

template <>
struct std::is_error_code_enum<copool::errc> : std::true_type {};
