#include "cli/saved_run.hpp"

#include "cli/input.hpp"
#include "cli/output.hpp"

#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <limits>

namespace copool::cli {
namespace {

// Not the ordered kind, which copies deeply nested values by recursion and looks keys up slowly.
using saved_json = nlohmann::json;

constexpr const char* run_format = "copool doctor run";
constexpr int run_version = 1;

// Each count goes with its bound, so the file outlives a change of the bounds.
saved_json buckets_json(const histogram& times) {
  saved_json buckets = saved_json::array();
  for (std::size_t i = 0; i < times.counts.size(); ++i) {
    if (times.counts[i] == 0) continue;
    saved_json& bucket = buckets.emplace_back(saved_json{{"count", times.counts[i]}});
    if (i < histogram::bounds.size()) {
      bucket["up_to_seconds"] = static_cast<double>(histogram::bounds[i]) / 1e6;
    }
  }
  return buckets;
}

histogram histogram_from(const saved_json& buckets) {
  histogram times;
  for (const saved_json& bucket : buckets) {
    bucket_up_to(times, bucket.value("up_to_seconds", std::numeric_limits<double>::infinity())) +=
        bucket.at("count").get<std::uint64_t>();
  }
  return times;
}

saved_run run_from(const saved_json& file) {
  if (file.at("format") != run_format) throw std::runtime_error{"it isn't a run saved by --save"};
  if (const int version = file.at("version"); version > run_version) {
    throw std::runtime_error{concat("it is of version ", version, ", and this copool reads up to ",
                                    "version ", run_version, "; it needs a later release")};
  }
  saved_run run;
  run.taken_at = file.at("taken_at");
  run.connections = file.at("connections");
  for (const auto& [name, base] : file.at("bases").items()) {
    run.bases[name] = {histogram_from(base.at("wait")), histogram_from(base.at("hold")),
                       histogram_from(base.at("statement")), base.at("timeouts")};
  }
  for (const auto& [id, each] : file.at("statements").items()) {
    run.statements[id] = {id, each.at("calls"), each.at("seconds"), ""};
  }
  return run;
}

saved_json run_json(const server_facts& server, const pool_metrics& metrics) {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  ::gmtime_r(&now, &utc);
  saved_json file{{"format", run_format},
                  {"version", run_version},
                  {"taken_at", concat(std::put_time(&utc, "%FT%TZ"))},
                  {"connections", server.sessions.size()},
                  {"bases", saved_json::object()},
                  {"statements", saved_json::object()}};
  for (const auto& [name, base] : metrics) {
    file["bases"][name] = {{"wait", buckets_json(base.totals.wait)},
                           {"hold", buckets_json(base.totals.hold)},
                           {"statement", buckets_json(base.totals.statement)},
                           {"timeouts", base.totals.timeouts}};
  }
  for (const statement_totals& each : server.statements) {
    file["statements"][each.id] = {{"calls", each.calls}, {"seconds", each.seconds}};
  }
  return file;
}

}  // namespace

saved_run load_run(const std::string& path) {
  try {
    return run_from(saved_json::parse(read_file(path)));
  } catch (const saved_json::exception&) {
    throw std::runtime_error{path + ": it isn't a run saved by --save, or it is damaged"};
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error{path + ": " + failure.what()};
  }
}

void save_run(const std::string& path, const server_facts& server, const pool_metrics& metrics) {
  namespace fs = std::filesystem;
  try {
    if (fs::exists(path)) {
      if (!fs::is_regular_file(path)) throw std::runtime_error{path + ": it isn't a regular file"};
      if (!fs::is_empty(path)) static_cast<void>(load_run(path));
    }
    const std::string draft = concat(path, '.', ::getpid());
    std::ofstream out{draft};
    out << run_json(server, metrics).dump(1, ' ', true, saved_json::error_handler_t::replace)
        << '\n';
    out.close();
    if (!out) {
      const std::string cause = std::generic_category().message(errno);
      fs::remove(draft);
      throw std::runtime_error{path + ": " + cause};
    }
    fs::rename(draft, path);
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error{concat("the run wasn't saved: ", failure.what())};
  }
}

}  // namespace copool::cli
