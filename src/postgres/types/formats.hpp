#pragma once

#include <postgres_ext.h>

namespace copool::detail {

/// Whether a column of this type may be fetched in binary: every read of it then gives the same
/// value, or the same error, as from text.
[[nodiscard]] bool reads_in_binary(Oid type) noexcept;

}  // namespace copool::detail
