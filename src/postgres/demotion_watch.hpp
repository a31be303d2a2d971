#pragma once

#include "postgres/connection.hpp"
#include "postgres/housekeeping.hpp"
#include "postgres/sql_text.hpp"

#include <span>
#include <string_view>
#include <utility>

namespace copool::detail {

// Notices that a connection that should reach a primary doesn't, as when an old one is fenced off.
// A holder can make its own session read-only, which must be told apart.
class demotion_watch {
 public:
  enum class sign : unsigned char {
    none,
    setting,        // It took writes, and the server reports when that changes.
    refused_write,  // It never did, or a pooler hides the change.
  };

  demotion_watch() = default;
  explicit demotion_watch(sign watched) noexcept : sign_{watched} {}

  // These three are for what a holder does that may make its session or transaction read-only.
  void note_sql(std::string_view sql) noexcept {
    if (mentions(sql, "read_only") || mentions(sql, "read only") ||
        mentions(sql, "characteristics") || mentions(sql, "set_config($"))
      note_anything();
  }
  void note_settings(std::span<const owned_setting> settings) noexcept {
    for (const owned_setting& each : settings) note_sql(each.name);
  }
  void note_anything() noexcept { may_be_own_ = true; }
  void end_lease(const connection& link, bool is_session_gone) noexcept {
    may_be_own_ = may_be_own_ && !is_session_gone && is_read_only(link);
  }

  // After a batch.
  void check(const connection& link) noexcept {
    demoted_ = demoted_ || (sign_ == sign::setting && !may_be_own_ && is_read_only(link));
  }
  // For SQLSTATE 25006 in a transaction that wasn't begun read-only.
  void note_refused_write() noexcept {
    demoted_ = demoted_ || (sign_ == sign::refused_write && !may_be_own_);
  }

  // Whether a new connection is likely to take the writes that this one refuses.
  [[nodiscard]] bool is_fenced() const noexcept { return demoted_ && sign_ == sign::setting; }
  // Whether it is demoted. True once.
  [[nodiscard]] bool take_news() noexcept { return demoted_ && !std::exchange(told_, true); }

  [[nodiscard]] static bool is_read_only(const connection& link) noexcept {
    const char* value = PQparameterStatus(link.handle(), "default_transaction_read_only");
    return value != nullptr && std::string_view{value} == "on";
  }

 private:
  sign sign_ = sign::none;
  bool may_be_own_ = false;
  bool demoted_ = false;
  bool told_ = false;
};

}  // namespace copool::detail
