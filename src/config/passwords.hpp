#pragma once

#include "config/section.hpp"

#include <copool/config.hpp>

namespace copool::detail {

// Keeps the key "password" from replacing a password in a more specific conninfo. `base` was read
// from `keys`, and is valid.
void keep_own_passwords(base_config& base, const file_section& keys);

}  // namespace copool::detail
