#include <copool/testing.hpp>

#include "supervisor.hpp"
#include "system.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

namespace copool::testing {
namespace {

namespace fs = std::filesystem;
using setting_map = std::map<std::string, std::string>;

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): only setenv races it.
  return value != nullptr ? value : "";
}

// The best first.
std::vector<fs::path> places_of_programs() {
  std::vector<fs::path> places;
  std::error_code absent;
  for (const fs::path& version : fs::directory_iterator{"/usr/lib/postgresql", absent})
    places.push_back(version / "bin");
  std::ranges::sort(places, [](const fs::path& left, const fs::path& right) {
    return ::strverscmp(left.c_str(), right.c_str()) > 0;
  });
  std::istringstream path{environment_variable("PATH")};
  for (std::string folder; std::getline(path, folder, ':');) places.emplace_back(folder);
  return places;
}

fs::path find_programs() {
  const fs::path chosen = environment_variable("COPOOL_TEST_BINDIR");
  for (const fs::path& place : chosen.empty() ? places_of_programs() : std::vector{chosen}) {
    std::error_code absent;
    const fs::path initdb = canonical(place / "initdb", absent);
    if (!absent) return initdb.parent_path();
  }
  throw std::runtime_error{
      chosen.empty()
          ? "PostgreSQL's initdb isn't on the PATH: install it, or set COPOOL_TEST_BINDIR"
          : "COPOOL_TEST_BINDIR has no initdb: " + chosen.string()};
}

std::string random_password() {
  std::random_device entropy;
  std::string digits;
  while (digits.size() < 32) digits += "0123456789abcdef"[entropy() % 16];
  return digits;
}

// Bound but not listening, it lets the server bind the port, and keeps the kernel from giving it to
// anyone else.
class reserved_port {
 public:
  reserved_port() {
    const int yes = 1;
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    checked(::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes), "setsockopt");
    checked(::bind(socket_.get(), generic, size), "bind");
    checked(::getsockname(socket_.get(), generic, &size), "getsockname");
    number_ = ntohs(address.sin_port);
  }

  [[nodiscard]] std::uint16_t number() const { return number_; }

 private:
  descriptor socket_{checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  std::uint16_t number_ = 0;
};

// postgresql.conf and conninfo share these rules, but for the newline.
std::string in_quotes(const std::string& text) {
  std::string quoted = "'";
  for (const char each : text) {
    if (each == '\'' || each == '\\') quoted += '\\';
    quoted += each == '\n' ? std::string{"\\n"} : std::string{each};
  }
  return quoted + '\'';
}

std::string as_conf_lines(const setting_map& settings) {
  const auto fits_name = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '.'; };
  std::string lines;
  for (const auto& [name, value] : settings) {
    if (name.empty() || !std::ranges::all_of(name, fits_name))
      throw std::runtime_error{in_quotes(name) + " isn't the name of a setting"};
    lines += name + " = " + in_quotes(value) + '\n';
  }
  return lines;
}

}  // namespace

struct server::state {
  server_options options;
  std::string password;
  fs::path programs = find_programs();
  reserved_port port{};
  supervisor process{programs};
};

server::server(const server_options& options) : server{options, nullptr} {}

server server::standby_of(const server& primary, const server_options& options) {
  return {options, &primary};
}

server::server(const server_options& options, const server* primary)
    : state_{new state{options, primary != nullptr ? primary->password() : random_password()}} {
  const std::string chosen = as_conf_lines(options.settings);
  supervisor& process = state_->process;
  const fs::path conf = process.folder() / "data/postgresql.conf";
  if (primary != nullptr) {
    process.run("copy", password() + ' ' + std::to_string(primary->port()));
  } else {
    process.run("create", password());
    // With mmap, a crash leaves nothing in /dev/shm.
    append_to_file(
        conf, as_conf_lines(
                  {{"fsync", "off"}, {"timezone", "UTC"}, {"dynamic_shared_memory_type", "mmap"}}));
  }
  if (options.tls) process.run("certify");
  append_to_file(conf, as_conf_lines({{"listen_addresses", "127.0.0.1"},
                                      {"port", std::to_string(port())},
                                      {"unix_socket_directories", socket_directory()},
                                      {"ssl", options.tls ? "on" : "off"}}) +
                           chosen);
  start();
}

server::server(server&&) noexcept = default;
server& server::operator=(server&&) noexcept = default;
server::~server() = default;

std::string server::conninfo() const {
  std::string text = "host=127.0.0.1 port=" + std::to_string(port()) +
                     " user=postgres password=" + password() + " dbname=postgres";
  if (state_->options.tls)
    text += " sslmode=verify-full sslrootcert=" + in_quotes(root_certificate());
  return text;
}

std::uint16_t server::port() const { return state_->port.number(); }

const std::string& server::password() const { return state_->password; }

fs::path server::socket_directory() const {
  return state_->options.unix_socket ? state_->process.folder() : fs::path{};
}

fs::path server::root_certificate() const {
  return state_->options.tls ? state_->process.folder() / "data/server.crt" : fs::path{};
}

const fs::path& server::program_directory() const { return state_->programs; }

std::string server::log() const { return read_file(state_->process.folder() / "log"); }

void server::start() { state_->process.run("start"); }

void server::stop(stop_mode mode) {
  state_->process.run("stop", mode == stop_mode::fast ? "INT" : "QUIT");
}

void server::restart(stop_mode mode) {
  stop(mode);
  start();
}

void server::crash() { state_->process.run("crash"); }

void server::freeze() { state_->process.run("freeze"); }

void server::thaw() { state_->process.run("thaw"); }

void server::promote() { state_->process.run("promote"); }

}  // namespace copool::testing
