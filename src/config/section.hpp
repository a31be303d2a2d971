#pragma once

#include "config/spelling.hpp"
#include "config/toml.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace copool::detail {

[[nodiscard]] std::string toml_string(std::string_view text);
[[nodiscard]] std::string toml_key(std::string_view name);
// The end of a message: the nearest of `valid`, or that there is none.
[[nodiscard]] std::string suggestion(std::string_view written, const spellings& valid);

// A value in the file, and the keys that lead to it.
struct file_entry {
  const toml::node* node;
  std::string path;

  // Throws errc::bad_config with the file, the line and the path.
  [[noreturn]] void refuse(std::string_view why) const;
  [[noreturn]] void refuse_type(std::string_view wanted) const;
};

// Tables that lie over each other: of several with the same key, the last counts.
class file_section {
 public:
  file_section() = default;
  // Refuses an entry that is no table.
  explicit file_section(file_entry table);

  [[nodiscard]] file_section overridden_by(const file_section& later) const;

  [[nodiscard]] std::optional<file_entry> find(std::string_view key) const;
  // The tables under this key. It is empty if there are none.
  [[nodiscard]] file_section operator[](std::string_view key) const;
  [[nodiscard]] spellings keys() const;
  // Each table as a section of its own. Later ones override earlier ones.
  [[nodiscard]] std::vector<file_section> layers() const;
  // The last table. The section must not be empty.
  [[nodiscard]] const file_entry& header() const { return layers_.back(); }

  void refuse_keys_but(const spellings& valid) const;

 private:
  std::vector<file_entry> layers_;
};

}  // namespace copool::detail
