#pragma once

#include "common/conninfo_text.hpp"

#include <libpq-fe.h>

#include <map>
#include <memory>
#include <string>

namespace copool::detail {

using conninfo_values = std::map<std::string, std::string>;

// Those that are set. It frees the list, which may be null.
[[nodiscard]] inline conninfo_values take_values(PQconninfoOption* owned) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> list{owned, PQconninfoFree};
  conninfo_values values;
  for (; owned != nullptr && owned->keyword != nullptr; ++owned) {
    if (owned->val != nullptr) values.emplace(owned->keyword, owned->val);
  }
  return values;
}

// Those that it sets itself. None if it is malformed.
[[nodiscard]] inline conninfo_values values_in(const std::string& conninfo) {
  return take_values(PQconninfoParse(trimmed_conninfo(conninfo).c_str(), nullptr));
}

}  // namespace copool::detail
