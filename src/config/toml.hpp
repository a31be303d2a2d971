#pragma once

// The one way to include toml++.

// Renamed, so that it can't clash with another version in the user's program.
#define toml copool_toml  // NOLINT(readability-identifier-naming)
#define TOML_MAX_NESTED_VALUES 10
// Some malformed files break its assertions, and are refused properly without them. Under NDEBUG
// they would become assumptions.
#define TOML_ASSERT(condition) static_assert(true)
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")
