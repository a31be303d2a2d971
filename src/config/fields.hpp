#pragma once

#include <copool/config.hpp>

#include <array>
#include <string_view>
#include <variant>

namespace copool::detail {

// A field of base_config whose type says how it is read and shown.
struct plain_field {
  std::string_view key;
  std::variant<std::size_t base_config::*, std::chrono::milliseconds base_config::*,
               bool base_config::*, std::string base_config::*, pooler_mode base_config::*,
               std::vector<std::string> base_config::*>
      member;
  bool may_be_unlimited = false;
};

inline constexpr std::array<plain_field, 20> plain_fields{{
    {"size", &base_config::size},
    {"min_size", &base_config::min_size},
    {"max_overflow", &base_config::max_overflow, true},
    {"overflow_linger", &base_config::overflow_linger},
    {"acquire_timeout", &base_config::acquire_timeout},
    {"idle_timeout", &base_config::idle_timeout},
    {"ping_after", &base_config::ping_after},
    {"max_lifetime", &base_config::max_lifetime},
    {"hold_warning", &base_config::hold_warning},
    {"reset_session", &base_config::reset_session},
    {"warm_up", &base_config::warm_up},
    {"query_timeout", &base_config::query_timeout},
    {"ping_timeout", &base_config::ping_timeout},
    {"statement_cache_size", &base_config::statement_cache_size},
    {"max_dedicated", &base_config::max_dedicated, true},
    {"max_shared_queue", &base_config::max_shared_queue},
    {"budget", &base_config::budget},
    {"max_replica_lag", &base_config::max_replica_lag},
    {"pooler", &base_config::pooler},
    {"always_shown", &base_config::always_shown},
}};

// In the order of their enumerators.
inline constexpr std::array<std::string_view, 3> pooler_words{"detect", "session", "transaction"};
inline constexpr std::array<std::string_view, 2> timer_words{"io_uring", "asio"};

inline constexpr int file_version = 1;

}  // namespace copool::detail
