#pragma once

#include "config/scratch_file.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <string>
#include <vector>

namespace support {

using arguments = std::vector<std::string>;

struct outcome {
  int code;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const {
    INFO(err);
    REQUIRE_FALSE(out.empty());
    return nlohmann::json::parse(out);
  }

  // The one line of a run that ended with this code and printed nothing else.
  [[nodiscard]] std::string complaint(int wanted_code) const {
    CHECK(code == wanted_code);
    CHECK(out.empty());
    CHECK(std::ranges::count(err, '\n') == 1);
    return err;
  }
};

inline outcome run_copool(arguments words, const arguments& more = {}) {
  words.insert(words.begin(), COMMAND_FILE);
  words.insert(words.end(), more.begin(), more.end());
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  const scratch_file out;
  const scratch_file err;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.path().c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.path().c_str(), O_WRONLY, 0);
  pid_t child = 0;
  const int problem = posix_spawn(&child, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  REQUIRE(problem == 0);
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  return {WEXITSTATUS(status), out.read(), err.read()};
}

}  // namespace support
