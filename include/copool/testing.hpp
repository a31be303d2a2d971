#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

// Link copool::testing. It needs PostgreSQL's server programs when it runs, and nothing of the
// pool.
namespace copool::testing {

struct server_options {
  // For postgresql.conf.
  std::map<std::string, std::string> settings{};
  // Offers TLS, with a certificate for localhost and 127.0.0.1. Needs the openssl program.
  bool tls = false;
  // Listens in socket_directory() too.
  bool unix_socket = false;
};

enum class stop_mode : unsigned char { fast, immediate };

// A throwaway PostgreSQL on a loopback port, which stays reserved while the server is stopped. Its
// processes and files go when it is destroyed, or when this process ends in any way.
//
// Each call blocks until it has taken effect, or throws std::runtime_error with what PostgreSQL
// said. Any thread may call. A forked child's copy is destroyed without effect on the server.
class server {
 public:
  // Starts it. COPOOL_TEST_BINDIR names the folder of initdb. The default is the newest version
  // under /usr/lib/postgresql, or else the one on the PATH.
  explicit server(const server_options& options = {});
  // Starts a streaming, read-only copy, with the primary's password and settings.
  [[nodiscard]] static server standby_of(const server& primary, const server_options& options = {});

  server(server&&) noexcept;
  server& operator=(server&&) noexcept;
  ~server();

  // For the superuser `postgres` and its database, over TCP, in keyword form: a keyword appended
  // overrides. With `tls`, it verifies the certificate.
  [[nodiscard]] std::string conninfo() const;
  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] const std::string& password() const;
  // Empty without `unix_socket`.
  [[nodiscard]] std::filesystem::path socket_directory() const;
  // Empty without `tls`.
  [[nodiscard]] std::filesystem::path root_certificate() const;
  // The folder of initdb, psql and the others.
  [[nodiscard]] const std::filesystem::path& program_directory() const;
  // What the server has logged.
  [[nodiscard]] std::string log() const;

  // Returns once it accepts connections. Does nothing if it is running.
  void start();
  // Does nothing if it is stopped.
  void stop(stop_mode mode = stop_mode::fast);
  void restart(stop_mode mode = stop_mode::fast);
  // Kills its processes without a word to their clients. start() recovers what was committed.
  void crash();
  // Suspends its processes: sockets stay open and connects succeed, but nothing is answered.
  void freeze();
  void thaw();
  // Makes a standby a primary, and returns once it takes writes.
  void promote();

 private:
  struct state;
  server(const server_options& options, const server* primary);

  std::unique_ptr<state> state_;
};

}  // namespace copool::testing
