// The limit for one statement a round trip: no pool, and a blocking connection on each thread.

#include <endian.h>
#include <libpq-fe.h>

#include <bit>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "harness/measure.hpp"

namespace {

using connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr int binary = 1;

result expect(ExecStatusType status, const connection& conn, PGresult* raw) {
  result owned{raw, PQclear};
  if (PQresultStatus(raw) != status) throw std::runtime_error(PQerrorMessage(conn.get()));
  return owned;
}

double read_float8(const char* cell) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, cell, sizeof bits);
  return std::bit_cast<double>(be64toh(bits));
}

bench::figures point_select(const bench::options& given) {
  const auto keys = given.count("keys");
  return bench::measure_threads(given, [&](bench::worker& self) {
    const connection conn{PQconnectdb(""), PQfinish};
    expect(PGRES_COMMAND_OK, conn,
           PQprepare(conn.get(), "select", given.text("sql").c_str(), 0, nullptr));
    while (self.running()) {
      const auto key = self.random_key(keys);
      const auto wire = htobe32(static_cast<std::uint32_t>(key));
      const auto* value = reinterpret_cast<const char*>(&wire);
      const int length = sizeof wire;
      const auto rows =
          expect(PGRES_TUPLES_OK, conn,
                 PQexecPrepared(conn.get(), "select", 1, &value, &length, &binary, binary));
      if (PQntuples(rows.get()) != 1 || read_float8(PQgetvalue(rows.get(), 0, 1)) != key) {
        throw std::runtime_error("wrong row");
      }
      self.count();
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"select", point_select}});
}
