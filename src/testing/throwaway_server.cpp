// A throwaway server for the project's scripts. It prints its conninfo and the folder of its
// programs, a line each, and lasts until its input ends. Each argument is a setting: NAME=VALUE.

#include <copool/testing.hpp>

#include <csignal>
#include <exception>
#include <iostream>
#include <limits>
#include <span>
#include <string>

int main(int argc, char** argv) {
  // The script's other programs may need the server to finish after a Ctrl-C.
  static_cast<void>(std::signal(SIGINT, SIG_IGN));
  copool::testing::server_options options;
  for (const std::string setting : std::span{argv + 1, argv + argc}) {
    const std::size_t equals = setting.find('=');
    options.settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  try {
    const copool::testing::server own{options};
    std::cout << own.conninfo() << '\n' << own.program_directory().string() << '\n' << std::flush;
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
