#include "supervisor.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace copool::testing {
namespace {

constexpr const char* script =
#include "supervisor.sh.inc"
    ;

struct account {
  uid_t user;
  gid_t group;
};

// PostgreSQL refuses to run as root.
std::optional<account> stand_in_for_root() {
  if (::geteuid() != 0) return std::nullopt;
  for (const char* name : {"postgres", "nobody"}) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> strings{};
    ::getpwnam_r(name, &entry, strings.data(), strings.size(), &found);
    if (found != nullptr) return account{entry.pw_uid, entry.pw_gid};
  }
  throw std::runtime_error{"PostgreSQL can't run as root, and there is no user postgres or nobody"};
}

std::filesystem::path make_folder(const std::optional<account>& owner) {
  // Root's TMPDIR may be closed to other users.
  const std::filesystem::path parent = owner ? "/tmp" : std::filesystem::temp_directory_path();
  std::string name = absolute(parent / "copool.XXXXXXXX");
  if (::mkdtemp(name.data()) == nullptr) checked(-1, name.c_str());
  return name;
}

// Without PGPORT, PGDATA and the like, which would point the programs at another server.
std::vector<char*> neutral_environment() {
  std::vector<char*> kept;
  for (char** each = environ; *each != nullptr; ++each) {
    if (!std::string_view{*each}.starts_with("PG")) kept.push_back(*each);
  }
  kept.push_back(nullptr);
  return kept;
}

bool become(const account& owner) {
  return ::setgroups(0, nullptr) == 0 && ::setgid(owner.group) == 0 && ::setuid(owner.user) == 0;
}

// Returns the socket that is the script's input and output.
descriptor launch(const std::filesystem::path& folder, const std::filesystem::path& programs,
                  const std::optional<account>& owner) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  descriptor ours{ends[0]};
  const descriptor theirs{ends[1]};
  const std::vector<char*> environment = neutral_environment();
  const sigset_t no_signals{};

  const pid_t child = checked(::fork(), "fork");
  if (child == 0) {
    // In a session of its own, it hears no Ctrl-C.
    ::setsid();
    ::pthread_sigmask(SIG_SETMASK, &no_signals, nullptr);
    const int line = ::fcntl(theirs.get(), F_DUPFD, 3);
    for (const int standard : {0, 1, 2}) ::dup2(line, standard);
    ::closefrom(3);
    if ((!owner || become(*owner)) && ::chdir(folder.c_str()) == 0)
      ::execle("/bin/sh", "sh", "supervisor.sh", programs.c_str(), nullptr, environment.data());
    ::_exit(1);
  }
  int status = 0;
  static_cast<void>(TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)));
  if (status != 0) throw std::runtime_error{"can't run /bin/sh in " + folder.string()};
  return ours;
}

}  // namespace

supervisor::supervisor(const std::filesystem::path& programs) {
  const std::optional<account> owner = stand_in_for_root();
  folder_ = make_folder(owner);
  const std::filesystem::path script_file = folder_ / "supervisor.sh";
  try {
    append_to_file(script_file, script);
    for (const char* made : {script_file.c_str(), folder_.c_str()}) {
      if (owner) checked(::chown(made, owner->user, owner->group), "chown");
    }
    line_ = launch(folder_, programs, owner);
  } catch (...) {
    remove_all(folder_);
    throw;
  }
}

supervisor::~supervisor() {
  if (::getpid() != creator_) return;
  // Closing wouldn't reach it while a forked child has a copy of the socket.
  ::shutdown(line_.get(), SHUT_WR);
  while (!read_line().empty()) {
  }
}

void supervisor::run(const std::string& function, const std::string& arguments) {
  const std::scoped_lock lock{one_command_};
  const std::string command = function + ' ' + arguments + '\n';
  static_cast<void>(
      TEMP_FAILURE_RETRY(::send(line_.get(), command.data(), command.size(), MSG_NOSIGNAL)));
  if (read_line() != "0\n") {
    throw std::runtime_error{"the throwaway PostgreSQL failed to " + function + ": " +
                             read_file(folder_ / "output")};
  }
}

std::string supervisor::read_line() {
  std::string line;
  while (!line.ends_with('\n')) {
    char next = 0;
    if (TEMP_FAILURE_RETRY(::read(line_.get(), &next, 1)) != 1) break;
    line += next;
  }
  return line;
}

}  // namespace copool::testing
