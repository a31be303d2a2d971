#pragma once

#include "system.hpp"

#include <filesystem>
#include <mutex>
#include <string>

namespace copool::testing {

// A process that runs supervisor.sh in a new folder, as a user that PostgreSQL accepts.
class supervisor {
 public:
  explicit supervisor(const std::filesystem::path& programs);
  supervisor(const supervisor&) = delete;
  supervisor& operator=(const supervisor&) = delete;
  // Waits until the server and the folder are gone.
  ~supervisor();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  // Runs one of the script's functions. The arguments are single words.
  void run(const std::string& function, const std::string& arguments = "");

 private:
  std::string read_line();

  pid_t creator_ = ::getpid();
  std::filesystem::path folder_;
  std::mutex one_command_;
  descriptor line_;
};

}  // namespace copool::testing
