#pragma once

#include <copool/copool.hpp>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "run.hpp"

namespace demo {

/// Makes schemas for an example to work in, and drops them when it is destroyed.
class scratch {
 public:
  explicit scratch(const std::string& conninfo)
      : pool_{copool::pool_config{
            .bases = {{.name = "setup", .conninfo = conninfo, .size = 1, .max_overflow = 0}}}} {}

  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;

  ~scratch() {
    for (const auto& schema : schemas_) {
      try {
        execute("DROP SCHEMA " + schema + " CASCADE");
      } catch (const std::exception& error) {
        std::cerr << "Please drop the schema " << schema << " yourself: " << error.what() << '\n';
      }
    }
  }

  /// Gives the name of a new schema, in which `script` has run.
  std::string add_schema(const std::string& script = {}) {
    auto schema = "copool_demo_" + std::to_string(std::random_device{}());
    // No IF NOT EXISTS: what is dropped later must be ours.
    run(run_script("CREATE SCHEMA " + schema + "; SET LOCAL search_path = " + schema + ';' +
                   script));
    schemas_.push_back(schema);
    return schema;
  }

  template <class... Args>
  copool::result execute(std::string sql, Args... args) {
    return run(query(std::move(sql), args...));
  }

 private:
  copool::net::awaitable<void> run_script(std::string script) {
    auto conn = co_await pool_.acquire("setup");
    co_await conn.script(script);
  }

  template <class... Args>
  copool::net::awaitable<copool::result> query(std::string sql, Args... args) {
    auto conn = co_await pool_.acquire("setup");
    co_return co_await conn.query(sql, args...);
  }

  copool::pool pool_;
  std::vector<std::string> schemas_;
};

}  // namespace demo
