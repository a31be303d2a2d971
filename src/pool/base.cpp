#include "pool/base.hpp"

#include <copool/base.hpp>

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace copool::detail {
namespace {

base_config checked(base_config config) {
  const auto require = [&](bool holds, std::string_view field, std::string_view why) {
    if (!holds) throw bad_config(config.name, field, why);
  };
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  require(!has_nul(config.name), "name", "contains a NUL");
  require(config.min_size <= config.size, "min_size", "is greater than size");
  require(config.size > 0 || config.max_overflow > 0, "size",
          "and max_overflow are both 0, so there could be no connection");
  // PostgreSQL's own ceiling. This also catches a negative number that was converted.
  constexpr std::size_t most_connections = 262'143;
  require(config.size <= most_connections, "size", "is over 262143, the most that a server allows");
  for (const auto& [field, count] : {std::pair{"max_overflow", config.max_overflow},
                                     std::pair{"max_dedicated", config.max_dedicated}}) {
    require(count <= most_connections || count == unlimited, field,
            "is over 262143, the most that a server allows, and is not copool::unlimited");
  }
  using named_time = std::pair<const char*, std::chrono::milliseconds>;
  for (const auto& [field, time] :
       std::initializer_list<named_time>{{"overflow_linger", config.overflow_linger},
                                         {"acquire_timeout", config.acquire_timeout},
                                         {"idle_timeout", config.idle_timeout},
                                         {"ping_after", config.ping_after},
                                         {"max_lifetime", config.max_lifetime},
                                         {"hold_warning", config.hold_warning},
                                         {"query_timeout", config.query_timeout}}) {
    require(time.count() >= 0, field, "is negative");
  }
  require(config.max_shared_queue > 0, "max_shared_queue", "must be positive");
  require(config.ping_timeout.count() > 0, "ping_timeout", "must be positive");
  require(std::ranges::none_of(config.warm_up, has_nul), "warm_up", "contains a NUL");
  return config;
}

rules pooled_rules(const base_config& config, duration sweep_interval) {
  return {.size = config.size,
          .min_size = config.min_size,
          .max_overflow = config.max_overflow,
          .overflow_linger = bounded(config.overflow_linger),
          .idle_timeout = bounded(config.idle_timeout),
          .ping_after = bounded(config.ping_after),
          .max_lifetime = bounded(config.max_lifetime),
          .hold_warning = bounded(config.hold_warning),
          .sweep_interval = sweep_interval};
}

// A dedicated connection is an overflow connection that serves one request.
rules dedicated_rules(const base_config& config, duration sweep_interval) {
  return {.max_overflow = config.max_dedicated, .sweep_interval = sweep_interval};
}

}  // namespace

base::base(pool_state& owner, base_config settings, duration sweep_interval)
    : pool{owner},
      config{checked(std::move(settings))},
      parameters{config},
      pooled{*this, connection_set::purpose::pooled, pooled_rules(config, sweep_interval)},
      dedicated{*this, connection_set::purpose::dedicated,
                dedicated_rules(config, sweep_interval)} {}

}  // namespace copool::detail

std::string_view copool::base_handle::name() const noexcept {
  return base_ != nullptr ? base_->config.name : std::string_view{};
}
