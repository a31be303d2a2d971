#include "cli/commands.hpp"
#include "cli/output.hpp"

#include <copool/error.hpp>

#include <CLI/CLI.hpp>

#include <cmath>
#include <csignal>
#include <iostream>
#include <span>

namespace copool::cli {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_bad_flags = 2;

void add_doctor_flags(CLI::App& command, doctor_flags& flags) {
  command.add_option("CONNINFO", flags.conninfo, "A libpq connection string or URI, in quotes")
      ->required();
  auto* config = command.add_option("--config", flags.config, "The pool's TOML file");
  command.add_option("--environment", flags.environment, "The environment in that file")
      ->needs(config);
  command.add_option("--processes", flags.processes, "How many processes use that file (1)")
      ->check(CLI::Range(1, 1'000'000))
      ->needs(config);
  command.add_option("--metrics", flags.metrics, "A URL or a file with the monitor's metrics");
  command.add_option("--baseline", flags.baseline, "Compare with a run that --save wrote");
  command.add_option("--save", flags.save, "Write this run's counters to a file");
  command
      .add_option("--stuck-after", flags.stuck_after_seconds,
                  "Seconds after which a statement or a transaction counts as stuck (30)")
      ->check(CLI::Range(0.0, 86'400.0));
  command
      .add_option("--timeout", flags.timeout_seconds,
                  "Seconds for connecting, for each query and for the metrics (10)")
      ->check(CLI::Range(1, 3600));
  command.add_flag("--json", flags.as_json, "Print JSON");
  command.footer(
      "Exit codes: 0 healthy, 1 failed, 2 bad flags, 3 demand grew, 4 something holds\n"
      "connections, 5 connections were abandoned, 6 inconclusive.");
}

void add_size_flags(CLI::App& command, size_flags& flags) {
  const CLI::Range count{0, 1'000'000};
  auto* cores = command.add_option("--cores", flags.cores, "The server's cores")->check(count);
  command.add_option("--disks", flags.disks, "Its spinning disks (0)")->check(count)->needs(cores);
  command.add_option("--reserved", flags.reserved, "Connections kept for administration (0)")
      ->check(count)
      ->needs(cores);
  command
      .add_option("--consumer", flags.consumers,
                  "NAME:INSTANCES:WEIGHT[:MAX_INSTANCES], repeatable")
      ->needs(cores);
  auto* time = command.add_option("--statement-ms", flags.statement_ms, "A statement's mean time");
  auto* rate = command.add_option("--rate", flags.rate, "Statements a second")->needs(time);
  command.add_option("--headroom", flags.headroom_percent, "Percent added to the demand (10)")
      ->needs(rate);
  command.add_option("--max-connections", flags.max_connections, "The server's max_connections")
      ->check(count);
  command.add_flag("--json", flags.as_json, "Print JSON");
}

void add_config_flags(CLI::App& command, config_flags& flags) {
  command.add_option("FILE", flags.file, "The TOML file")->required();
  command.add_option("--environment", flags.environment, "Apply this environment's overrides");
  command.add_flag("--skip-secrets", flags.skip_secrets,
                   "Accept environment variables that aren't set");
}

// A word that is no flag may be a piece of an unquoted connection string.
std::string unexpected_argument(const CLI::App& app) {
  for (const std::string& extra : app.remaining(true)) {
    if (extra.starts_with("--")) return "unknown flag " + extra.substr(0, extra.find('='));
  }
  return "unexpected argument; a connection string with spaces goes in quotes";
}

int run_command(std::span<char*> arguments) {
  CLI::App app{"Tools for PostgreSQL connection pools.", "copool"};
  app.set_version_flag("--version", "copool " COPOOL_VERSION);
  app.require_subcommand(0, 1);
  doctor_flags doctor;
  size_flags size;
  config_flags config;
  add_doctor_flags(*app.add_subcommand("doctor", "Find out why connections run short"), doctor);
  add_size_flags(*app.add_subcommand("size", "Work out how many connections to configure"), size);
  add_config_flags(*app.add_subcommand("config", "Check a TOML file and print its effect"), config);
  constexpr const char* no_command = "give a command: doctor, size or config (see --help)";
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ExtrasError&) {
    throw error{errc::bad_argument,
                app.get_subcommands().empty() ? no_command : unexpected_argument(app)};
  } catch (const CLI::ParseError& failure) {
    throw error{errc::bad_argument, failure.what()};
  }
  // CLI11's range lets it through.
  if (std::isnan(doctor.stuck_after_seconds)) {
    throw error{errc::bad_argument, "--stuck-after must be a number"};
  }
  if (app.got_subcommand("doctor")) return run_doctor(doctor);
  if (app.got_subcommand("size")) return run_size(size);
  if (app.got_subcommand("config")) return run_config(config);
  throw error{errc::bad_argument, no_command};
}

// A connection string in the wrong place would be quoted as a bad value or a file's name.
void complain(std::string message, std::span<char*> arguments) {
  for (std::string_view argument : arguments) {
    if (argument.starts_with("--")) argument.remove_prefix(argument.find('=') + 1);
    const auto has = [&](const char* part) { return argument.find(part) != argument.npos; };
    if (!(has("password") && has("=")) && !(has("://") && has("@"))) continue;
    for (std::size_t at = 0; (at = message.find(argument, at)) != message.npos;) {
      message.replace(at, argument.size(), "(hidden)");
    }
  }
  std::cerr << "copool: " << readable(message) << '\n';
}

}  // namespace
}  // namespace copool::cli

int main(int argc, char** argv) {
  namespace cli = copool::cli;
  // A metrics server that hangs up is an error to report.
  std::signal(SIGPIPE, SIG_IGN);
  const std::span arguments{argv, static_cast<std::size_t>(argc)};
  try {
    const int code = cli::run_command(arguments);
    if (!std::cout.flush()) throw std::runtime_error{"the output couldn't be written"};
    return code;
  } catch (const copool::error& failure) {
    cli::complain(failure.what(), arguments);
    return failure.code() == copool::errc::bad_argument ? cli::exit_bad_flags : cli::exit_failed;
  } catch (const std::exception& failure) {
    cli::complain(failure.what(), arguments);
    return cli::exit_failed;
  }
}
