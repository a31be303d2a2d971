#pragma once

#include "postgres/sql_text.hpp"
#include "postgres/types/wire_arguments.hpp"

#include <libpq-fe.h>

#include <span>
#include <string>
#include <string_view>

// The server infers the type of a string argument. This makes up for the two ways in which that
// differs from a quoted literal.

namespace copool::detail {

// Whether a function takes arguments of any type, and so gives the server no hint.
[[nodiscard]] bool takes_any_type(sql_token function) noexcept;

// Where nothing suggests a type, a literal is text but an argument is an error. This types such
// strings as text. One that is used elsewhere too gets a twin, in the SQL that this returns.
[[nodiscard]] std::string type_unhinted_strings(std::string_view sql, wire_arguments& arguments);

// A prepared statement keeps the types that were inferred. After a schema change the server would
// convert from those, and drop a time of day or leading zeros with no error. This says whether the
// statement is safe from that.
[[nodiscard]] bool may_keep_inferred_types(std::string_view sql, std::span<const Oid> declared,
                                           const PGresult& description);

}  // namespace copool::detail
