#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace support {

// A temporary file that goes with this object.
class scratch_file {
 public:
  explicit scratch_file(const std::string& content = "")
      : path_{std::filesystem::temp_directory_path() / "copool-XXXXXX"} {
    ::close(::mkstemp(path_.data()));
    write(content);
  }
  scratch_file(const scratch_file&) = delete;
  scratch_file& operator=(const scratch_file&) = delete;
  ~scratch_file() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }
  void write(const std::string& content) const { std::ofstream{path_} << content; }
  [[nodiscard]] std::string read() const { return content_of(path_); }

  static std::string content_of(const std::string& path) {
    std::ostringstream content;
    content << std::ifstream{path}.rdbuf();
    return content.str();
  }

 private:
  std::string path_;
};

}  // namespace support
