#pragma once

#include <copool/detail/wire.hpp>

#include <string>

namespace copool::detail {

/// The type's name in SQL, or its number if it is not built in.
std::string type_name(oid type);

}  // namespace copool::detail
