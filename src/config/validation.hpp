#pragma once

#include "config/section.hpp"

#include <copool/config.hpp>

#include <string>
#include <vector>

namespace copool::detail {

// Remembers where each part of a configuration is in the file, to give what `validate` refuses a
// line. Its messages have the form `KIND "NAME": FIELD: WHY`, or `FIELD: WHY`.
class file_places {
 public:
  explicit file_places(file_section top) : top_{std::move(top)} {}

  void add(std::string_view kind, std::string_view name, file_section keys);
  void validate(const pool_config& config) const;

 private:
  struct place {
    std::string subject;
    file_section keys;
  };

  file_section top_;
  std::vector<place> places_;
};

}  // namespace copool::detail
