// Hand-written loops over binary libpq: no pool, and a blocking connection on each thread.

#include <endian.h>
#include <libpq-fe.h>

#include <bit>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "harness/measure.hpp"
#include "harness/mixed_row.hpp"

namespace {

using connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr int binary = 1;

result expect(ExecStatusType status, const connection& conn, PGresult* raw) {
  result owned{raw, PQclear};
  if (PQresultStatus(raw) != status) throw std::runtime_error(PQerrorMessage(conn.get()));
  return owned;
}

std::uint32_t read_32(const char* cell) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, cell, sizeof bits);
  return be32toh(bits);
}

std::uint64_t read_64(const char* cell) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, cell, sizeof bits);
  return be64toh(bits);
}

double read_float8(const char* cell) { return std::bit_cast<double>(read_64(cell)); }

std::string read_text(const PGresult* rows, int row, int column) {
  return {PQgetvalue(rows, row, column), static_cast<std::size_t>(PQgetlength(rows, row, column))};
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

bench::mixed_row read_mixed_row(const PGresult* rows, int row) {
  const auto cell = [&](int column) { return PQgetvalue(rows, row, column); };
  const std::chrono::microseconds created{static_cast<std::int64_t>(read_64(cell(4)))};
  return {
      .id = static_cast<std::int64_t>(read_64(cell(0))),
      .quantity = static_cast<std::int32_t>(read_32(cell(1))),
      .price = read_float8(cell(2)),
      .active = *cell(3) != 0,
      .created = bench::postgres_epoch + created,
      .name = read_text(rows, row, 5),
      .note = PQgetisnull(rows, row, 6) ? std::nullopt : std::optional{read_text(rows, row, 6)}};
}

std::vector<bench::mixed_row> fetch_mixed_rows(const connection& conn, const std::string& sql) {
  const auto rows =
      expect(PGRES_TUPLES_OK, conn,
             PQexecParams(conn.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, binary));
  const int count = PQntuples(rows.get());
  std::vector<bench::mixed_row> decoded;
  decoded.reserve(static_cast<std::size_t>(count));
  for (int row = 0; row < count; ++row) decoded.push_back(read_mixed_row(rows.get(), row));
  return decoded;
}

bench::figures decode(const bench::options& given) {
  const connection conn{PQconnectdb(""), PQfinish};
  if (given.count("repeated") != 0) fetch_mixed_rows(conn, given.text("sql"));
  const bench::stopwatch watch;
  const auto rows = fetch_mixed_rows(conn, given.text("sql"));
  auto measured = watch.read(rows.size());
  bench::check_mixed_rows(rows, given.count("rows"));
  return measured;
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"select", point_select}, {"decode", decode}});
}
