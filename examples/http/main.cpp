// An HTTP service on Boost.Beast, with a thread for each core and a base for each tenant.

#include <CLI/CLI.hpp>
#include <boost/asio.hpp>
#include <boost/json/src.hpp>  // In place of linking to Boost.JSON.
#include <chrono>
#include <copool/copool.hpp>
#include <copool/monitor.hpp>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "../support/run.hpp"
#include "../support/scratch.hpp"
#include "routes.hpp"
#include "server.hpp"
#include "tenant_sql.hpp"

namespace shop {
namespace {

struct options {
  std::string conninfo;
  std::string address = "127.0.0.1";
  std::uint16_t port = 8080;
  int idle_seconds = 60;
};

/// Any tenant may have 4 connections, but all of them together only 10.
copool::pool_config configure(const std::string& conninfo, const std::vector<std::string>& tenants,
                              demo::scratch& scratch) {
  copool::pool_config config{.budgets = {{.name = "server", .connections = 10}}};
  for (const auto& tenant : tenants) {
    // In production, a tenant might have a database of its own.
    const auto schema = scratch.add_schema(tenant_sql);
    std::cout << "The tenant " << tenant << " is in the new schema " << schema << '\n';
    config.bases.push_back({.name = tenant,
                            .conninfo = conninfo,
                            .size = 4,
                            .max_overflow = 0,
                            .settings = {{"search_path", schema}},
                            .query_timeout = std::chrono::seconds{20},
                            .budget = "server",
                            .always_shown = true});
  }
  return config;
}

void run_service(const options& chosen) {
  asio::io_context io;
  asio::signal_set signals{io, SIGTERM, SIGINT, SIGHUP};
  boost::system::error_code no_address;
  const auto address = asio::ip::make_address(chosen.address, no_address);
  if (no_address) throw std::invalid_argument(chosen.address + " is no IP address");
  tcp::acceptor acceptor{io, {address, chosen.port}};
  signals.async_wait([&](boost::system::error_code, int) { acceptor.close(); });

  const std::vector<std::string> tenants{"north", "south", "west"};
  demo::scratch scratch{chosen.conninfo};
  copool::pool pool{configure(chosen.conninfo, tenants, scratch)};
  const copool::monitor monitor{pool};

  const auto endpoint = acceptor.local_endpoint();
  std::cout << "Listening on http://" << endpoint << "\n\n"
            << "  curl http://" << endpoint << "/tenants/north/customers/7\n"
            << "  curl http://" << endpoint
            << R"(/tenants/north/customers/7/orders --json '{"amount": 250}')" << "\n\n"
            << "The pool card is at http://" << endpoint << "/pool, and Ctrl-C stops the service.\n"
            << std::flush;

  const handler answer = routes{pool, monitor, tenants};
  asio::co_spawn(io, serve(acceptor, answer, std::chrono::seconds{chosen.idle_seconds}),
                 demo::rethrow);
  io.run();
  demo::run(pool.close());
  std::cout << "Stopped\n";
}

}  // namespace
}  // namespace shop

int main(int argc, char** argv) try {
  shop::options chosen;
  CLI::App app{"An HTTP service on copool. It works in schemas that it creates and drops."};
  app.option_defaults()->always_capture_default();
  app.add_option("CONNINFO", chosen.conninfo, "A libpq connection string")->required();
  app.add_option("--address", chosen.address, "The IP address to listen on");
  app.add_option("--port", chosen.port, "The port, or 0 for any that is free");
  app.add_option("--idle-timeout", chosen.idle_seconds, "Seconds that a client has for a request")
      ->check(CLI::Range(1, 86'400));
  CLI11_PARSE(app, argc, argv);

  std::signal(SIGPIPE, SIG_IGN);  // A closed log must not end the service.
  shop::run_service(chosen);
} catch (const std::exception& error) {
  std::cerr << "http: " << error.what() << '\n';
  return 1;
}
