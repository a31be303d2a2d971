#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// These types only view their text, and the call that takes them copies it. That keeps them
// trivial, which GCC 12 needs of an aggregate that is built inside a co_await expression.

namespace copool {

struct setting {
  std::string_view name{};
  std::string_view value{};
};

/// Server settings of one request: up to four written in place, as in
/// `{{"app.tenant", id}, {"work_mem", "64MB"}}`, or any number in a `std::map`.
class request_settings {
  using map = std::map<std::string, std::string>;

 public:
  // NOLINTBEGIN(*-explicit-*): they are written as initializers of a field.
  request_settings() noexcept : unused{} {}
  request_settings(setting first, setting second = {}, setting third = {},
                   setting fourth = {}) noexcept
      : listed{first, second, third, fourth}, is_listed_{true} {}
  template <std::same_as<map> Map>
  request_settings(const Map& all) noexcept : unused{}, map_{&all} {}
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] bool empty() const noexcept { return !is_listed_ && map_ == nullptr; }

  template <std::invocable<setting> Visit>
  void for_each(Visit visit) const {
    if (map_ != nullptr) {
      for (const auto& [name, value] : *map_) visit(setting{name, value});
    } else if (is_listed_) {
      for (const setting& each : listed) {
        if (each.name.data() != nullptr) visit(each);
      }
    }
  }

 private:
  union {  // Spares a request without settings the cost of clearing the list.
    char unused;
    std::array<setting, 4> listed;
  };
  const map* map_ = nullptr;
  bool is_listed_ = false;
};

struct acquire_options {
  /// Names the code path in events and time-outs. The default is the caller's file and line.
  std::string_view label{};
  /// The application's request or user id. Events show 512 bytes of it, and of the label.
  std::string_view session{};
  /// Replaces the base's `acquire_timeout`.
  std::optional<std::chrono::milliseconds> timeout{};
  /// The role that the request's statements run as. Like `settings`, it travels with the first
  /// statement and ends with the request.
  std::optional<std::string_view> role{};
  request_settings settings{};
  /// Lets one of the base's replicas serve it, with data up to `max_replica_lag` old. Of shared
  /// statements, only `read` goes to one.
  bool accept_replica = false;
};

enum class isolation : std::uint8_t {
  server_default,
  read_committed,
  repeatable_read,
  serializable
};

struct transaction_options {
  copool::isolation isolation = isolation::server_default;
  bool read_only = false;
};

/// For `pool::transact`: the fields of `acquire_options`, then those of `transaction_options`.
struct transact_options {
  std::string_view label{};
  std::string_view session{};
  std::optional<std::chrono::milliseconds> timeout{};
  std::optional<std::string_view> role{};
  request_settings settings{};
  bool accept_replica = false;
  copool::isolation isolation = isolation::server_default;
  bool read_only = false;
  /// How often to run the function again after a serialization failure or a deadlock.
  unsigned retries = 0;
};

}  // namespace copool
