#pragma once

#include "postgres/connection.hpp"

#include <copool/sql.hpp>

#include <span>
#include <string>
#include <vector>

namespace copool::detail {

struct owned_setting {
  std::string name;
  std::string value;
};

// Requests whose settings make the same names mean other tables get different numbers.
[[nodiscard]] std::size_t naming_context(std::span<const owned_setting> settings) noexcept;
// The same for a statement that sets the search path.
[[nodiscard]] std::size_t naming_context(const statement& setter);

// The statements that the pool itself sends, to clean a session and to set it up.

// Undoes all that a holder can leave in a session, but for prepared statements.
void queue_reset(connection& link);
// Drops the prepared statements that aren't the cache's.
void queue_foreign_deallocation(connection& link);
// Drops those that the cache has retired.
void queue_retired_deallocation(connection& link);
enum class setting_scope : unsigned char { session, transaction };
void queue_settings(connection& link, std::span<const owned_setting> settings, setting_scope scope);

// The settings that must hold for text results to be read, and that don't.
struct output_fixes {
  bool date_style = false;
  bool interval_style = false;
  bool encoding = false;
  bool float_digits = false;

  // The server reports all but the last whenever they change.
  [[nodiscard]] static output_fixes reported_by(const connection& link) noexcept;
  [[nodiscard]] bool any() const noexcept { return *this != output_fixes{}; }
  // Adds those that these settings may be about to disturb.
  void cover(std::span<const owned_setting> settings) noexcept;
  void queue(connection& link, setting_scope scope = setting_scope::session) const;

  bool operator==(const output_fixes&) const = default;
};

// What a session must be told to be in the state in which each lease gets it.
struct session_defaults {
  std::vector<owned_setting> settings;  // Those that couldn't travel as start-up options.
  output_fixes fixes;

  void queue(connection& link) const {
    queue_settings(link, settings, setting_scope::session);
    fixes.queue(link);
  }
};

}  // namespace copool::detail
