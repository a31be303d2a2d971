#pragma once

#include "support/fixture.hpp"

#include <copool/monitor.hpp>

#include <cstdint>
#include <string>

namespace support {

// Markup, quotes, SQL, a terminal's escape, NUL and broken UTF-8, and how that must be shown.
inline const std::string awkward_text =
    std::string{"<b id=x>'\"\\; --é\n\033[2J"} + '\0' + "\xff</script>";
inline const std::string awkward_shown = R"(<b id=x>'"\; --é\x0a\x1b[2J\x00\xff</script>)";

void add_times(copool::histogram& times, std::uint64_t count, std::chrono::nanoseconds each);

// One full base with a leak, and all else that can be shown. All users' text in it is `text`.
copool::monitor_snapshot busy_snapshot(const std::string& text);

// The row of that name. Throws if there is none.
copool::base_report row_of(const copool::monitor& watching, std::string_view base = "db");

class scratch_folder {
 public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  // Runs a shell command in it, with `input` as its standard input, and gives its output. Fails the
  // test unless it succeeds.
  [[nodiscard]] std::string run(const std::string& command, const std::string& input = {}) const;

 private:
  std::string path_;
};

// Sends a request to a port on loopback, and gives all that comes back.
std::string http(std::uint16_t port, const std::string& request,
                 const std::string& host = "localhost");

}  // namespace support
