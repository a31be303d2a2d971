#pragma once

#include <copool/result.hpp>

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <string>

namespace support {

// A blocking session that has nothing to do with the pool, to look at the server from outside.
class observer {
 public:
  explicit observer(const std::string& conninfo);

  // Throws std::runtime_error if the server rejects it.
  copool::result run(const std::string& sql);
  template <class T = std::int64_t>
  T value(const std::string& sql) {
    return run(sql).value<T>();
  }

 private:
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};

// A new database on the test server, with a role of the same name that is no superuser.
class database {
 public:
  database();
  database(const database&) = delete;
  database& operator=(const database&) = delete;
  ~database();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string conninfo() const;
  [[nodiscard]] std::string conninfo_as_role() const;
  [[nodiscard]] std::uint16_t port() const;

  observer* operator->() { return &inside_; }
  // How many sessions other than the observer's meet the condition on pg_stat_activity.
  [[nodiscard]] std::int64_t backends(const std::string& condition = "true");
  void terminate_backends();

 private:
  std::string name_;
  observer outside_;
  observer inside_;
};

}  // namespace support
