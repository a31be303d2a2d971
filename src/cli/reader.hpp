#pragma once

#include <copool/result.hpp>

#include <libpq-fe.h>

#include <chrono>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

namespace copool::cli {

// The server refused a statement. The connection is still good.
struct statement_refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Set by `conninfo` or, failing that, by libpq's defaults.
using connection_options = std::map<std::string, std::string>;
[[nodiscard]] connection_options options_of(const std::string& conninfo);

// The doctor's connection. Each query runs read-only with a time-out, and leaves nothing in the
// session. Failures throw std::runtime_error, with no password in it.
class reader {
 public:
  // Marks its statements in pg_stat_statements.
  static constexpr const char* mark = "/* copool doctor */";

  reader(const std::string& conninfo, std::chrono::seconds timeout);

  [[nodiscard]] result query(const std::string& sql);
  [[nodiscard]] const PGconn* connection() const { return connection_.get(); }

 private:
  void await_result(std::chrono::steady_clock::time_point deadline);
  [[noreturn]] void fail(const char* what) const;

  std::chrono::seconds timeout_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
};

}  // namespace copool::cli
