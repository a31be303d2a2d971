#pragma once

#include <copool/result.hpp>

#include <libpq-fe.h>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>

namespace copool::cli {

// The server refused a statement. The connection is still good.
struct statement_refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The doctor's connection. Each query runs read-only with a time-out, and leaves nothing in the
// session. Failures throw std::runtime_error, with no password in it.
class reader {
 public:
  // Marks its statements in pg_stat_statements.
  static constexpr const char* mark = "/* copool doctor */";

  // Of several hosts it prefers one that takes writes, unless target_session_attrs says otherwise.
  reader(const std::string& conninfo, std::chrono::seconds timeout);

  [[nodiscard]] result query(const std::string& sql);
  [[nodiscard]] const PGconn* connection() const { return connection_.get(); }
  // Each host's cause, if none was found to take writes and one that may do so couldn't be asked.
  [[nodiscard]] const std::string& missed_primary() const { return missed_primary_; }

 private:
  using handle = std::unique_ptr<PGconn, void (*)(PGconn*)>;

  // An empty `kind` leaves target_session_attrs as it is.
  [[nodiscard]] handle connect(const std::string& conninfo, const char* kind) const;
  void prefer_primary(const std::string& conninfo);
  void await_result(std::chrono::steady_clock::time_point deadline);
  [[noreturn]] void fail(const char* what) const;

  std::chrono::seconds timeout_;
  handle connection_{nullptr, PQfinish};
  std::string missed_primary_;
};

}  // namespace copool::cli
