// Shared statements, by the `method` query or read.

#include "harness/copool_setup.hpp"
#include "harness/statements.hpp"

namespace {

bench::sender shared(copool::pool& pool, const bench::options& given) {
  return [handle = pool.shared(bench::base_name), reads = given.text("method") == "read"](
             const std::string& sql, std::int32_t key) {
    return reads ? handle.read(sql, key) : handle.query(sql, key);
  };
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::statement_cases(shared));
}
