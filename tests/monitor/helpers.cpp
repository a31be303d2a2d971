#include "helpers.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace support {

void add_times(copool::histogram& times, std::uint64_t count, std::chrono::nanoseconds each) {
  times.counts.at(copool::histogram::bucket_of(each)) += count;
  times.sum += each * static_cast<std::int64_t>(count);
}

copool::monitor_snapshot busy_snapshot(const std::string& text) {
  copool::base_report base;
  base.name = text;
  base.idle_timeout = 5min;
  base.stats = {.in_use = 5,
                .open = 5,
                .limit = 5,
                .waiting = 4,
                .overflow_now = 2,
                .overflow_since_sweep = 3,
                .overflow_total = 17,
                .peak = 8};
  base.replica_usable = false;
  base.wait_p95 = 120ms;
  base.open_transactions = 6;
  base.holders = {{.label = text, .session = text, .age = 90s, .idle_in_transaction = 40s}};
  base.labels = {{.label = text, .timeouts = 9}};
  add_times(base.labels[0].wait, 3, 2ms);
  add_times(base.labels[0].wait, 1, 100s);
  return {.bases = {base},
          .budgets = {{.name = text, .limit = 30, .used = 7}},
          .alerts = {{.kind = copool::alert_kind::leak,
                      .level = copool::alert_level::warning,
                      .base = text,
                      .finding = text,
                      .advice = "Return it."}},
          .event_log = copool::event_log_status{.problem = text}};
}

copool::base_report row_of(const copool::monitor& watching, std::string_view base) {
  for (const copool::base_report& each : watching.snapshot().bases) {
    if (each.name == base) return each;
  }
  throw std::runtime_error{"the card has no row for " + std::string{base}};
}

scratch_folder::scratch_folder() : path_{std::filesystem::temp_directory_path() / "copool.XXXXXX"} {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error{"can't make " + path_};
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string scratch_folder::run(const std::string& command, const std::string& input) const {
  const auto read = [&](const char* name) {
    std::ostringstream text;
    text << std::ifstream{path_ + name}.rdbuf();
    return text.str();
  };
  std::ofstream{path_ + "/in"} << input;
  const int status = std::system(("cd '" + path_ + "' && " + command + " <in >out 2>err").c_str());
  INFO(command << '\n' << read("/out") << read("/err"));
  REQUIRE(status == 0);
  return read("/out");
}

std::string http(std::uint16_t port, const std::string& request, const std::string& host) {
  asio::io_context io;
  asio::ip::tcp::socket socket{io};
  socket.connect({asio::ip::address_v4::loopback(), port});
  asio::write(socket, asio::buffer(request + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n"));
  std::string reply;
  copool::net_error_code ended;
  asio::read(socket, asio::dynamic_buffer(reply), ended);
  return reply;
}

}  // namespace support
