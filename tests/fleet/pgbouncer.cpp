#include "fleet/pgbouncer.hpp"

#include "support/coroutines.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <stdexcept>
#include <vector>

namespace fleet {

pgbouncer::pgbouncer(const support::database& db, const std::string& settings)
    : pgbouncer{db.port(), db.name(), db.name(), settings} {}

pgbouncer::pgbouncer(const copool::testing::server& server)
    : pgbouncer{server.port(), "postgres", "app", "pool_mode = transaction"} {}

pgbouncer::pgbouncer(std::uint16_t port, const std::string& dbname, const std::string& user,
                     const std::string& settings)
    : folder_{"/tmp/copool-pgbouncer-" + user + '-' + std::to_string(port)},
      conninfo_{"host=" + folder_.string() + " port=6432 dbname=db password=secret user=" + user} {
  std::filesystem::create_directory(folder_);
  std::filesystem::permissions(folder_, std::filesystem::perms::all);
  std::ofstream{folder_ / "users"} << '"' << user << "\" \"secret\"\n";
  std::ofstream{folder_ / "ini"} << "[databases]\ndb = host=127.0.0.1 port=" << port
                                 << " dbname=" << dbname << "\n[pgbouncer]\n"
                                 << "unix_socket_dir = " << folder_.string() << '\n'
                                 << "auth_type = scram-sha-256\n"
                                 << "auth_file = " << (folder_ / "users").string() << '\n'
                                 << settings << '\n';
  // It may run as another user, whatever the umask.
  for (const char* file : {"users", "ini"}) {
    std::filesystem::permissions(folder_ / file, std::filesystem::perms::others_read,
                                 std::filesystem::perm_options::add);
  }

  std::vector<std::string> words{"setpriv", "--pdeathsig=KILL"};
  // It refuses to run as root.
  if (::geteuid() == 0)
    words.insert(words.end(), {"--reuid=65534", "--regid=65534", "--clear-groups"});
  words.insert(words.end(), {"/usr/sbin/pgbouncer", "--quiet", (folder_ / "ini").string()});
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& each : words) arguments.push_back(each.data());
  arguments.push_back(nullptr);
  if (::posix_spawnp(&process_, "setpriv", nullptr, nullptr, arguments.data(), environ) != 0)
    throw std::runtime_error{"could not start PgBouncer"};
  support::block_until([&] { return PQping(conninfo_.c_str()) == PQPING_OK; });
}

pgbouncer::~pgbouncer() {
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace fleet
