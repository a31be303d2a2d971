// Many rows in one statement. Each case is one pass on an open connection; an operation is a row.

#include <fstream>
#include <string>

#include "harness/copool_setup.hpp"
#include "harness/mixed_row.hpp"

namespace {

using bench::figures;
using bench::options;

asio::awaitable<figures> decode(const options& given, copool::lease& conn) {
  // A statement's first run on a connection comes back as text, and later ones in binary.
  if (given.count("repeated") != 0) co_await conn.query(given.text("sql"));
  const bench::stopwatch watch;
  const auto rows = (co_await conn.query(given.text("sql"))).as<bench::mixed_row>().to_vector();
  auto measured = watch.read(rows.size());
  bench::check_mixed_rows(rows, given.count("rows"));
  co_return measured;
}

// workloads/bulk.py checks the table and the file, as it does for psql.
asio::awaitable<figures> copy_in(const options& given, copool::lease& conn) {
  constexpr std::size_t chunk_bytes = 65'536;
  const bench::stopwatch watch;
  std::ifstream file{given.text("file"), std::ios::binary};
  auto writer = co_await conn.copy_in(given.text("sql"));
  while (file) {
    std::string chunk(chunk_bytes, '\0');
    file.read(chunk.data(), chunk_bytes);
    chunk.resize(static_cast<std::size_t>(file.gcount()));
    co_await writer.write(std::move(chunk));
  }
  const auto rows = co_await writer.finish();
  co_return watch.read(rows);
}

asio::awaitable<figures> copy_out(const options& given, copool::lease& conn) {
  const bench::stopwatch watch;
  std::ofstream file{given.text("file"), std::ios::binary};
  auto reader = co_await conn.copy_out(given.text("sql"));
  while (const auto chunk = co_await reader.read()) file << *chunk;
  file.close();
  co_return watch.read(given.count("rows"));
}

/// Not from getrusage, whose peak starts at that of the parent process.
double peak_resident_kilobytes() {
  std::ifstream status{"/proc/self/status"};
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stod(word);
}

asio::awaitable<figures> stream(const options& given, copool::lease& conn) {
  const auto expected = given.count("rows");
  const bench::stopwatch watch;
  auto rows = co_await conn.stream(given.text("sql"), static_cast<std::int64_t>(expected));
  std::uint64_t count = 0;
  while (const auto row = co_await rows.next()) {
    ++count;
    bench::check(row->get<std::uint64_t>(0) == count, "wrong row");
  }
  bench::check(count == expected, "wrong number of rows");
  auto measured = watch.read(count);
  measured["peak kB"] = peak_resident_kilobytes();
  co_return measured;
}

template <auto Pass>
figures on_a_lease(const options& given) {
  copool::pool pool{bench::pool_config(given)};
  figures measured;
  const auto run = [&]() -> asio::awaitable<void> {
    auto conn = co_await pool.acquire(bench::base_name);
    measured = co_await Pass(given, conn);
  };
  asio::io_context io{1};
  asio::co_spawn(io, run(), bench::rethrow);
  io.run();
  return measured;
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv,
                            {{"decode", on_a_lease<decode>},
                             {"copy_in", on_a_lease<copy_in>},
                             {"copy_out", on_a_lease<copy_out>},
                             {"stream", on_a_lease<stream>}});
}
