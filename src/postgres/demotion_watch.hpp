#pragma once

#include "postgres/connection.hpp"
#include "postgres/housekeeping.hpp"
#include "postgres/sql_text.hpp"

#include <span>
#include <string_view>
#include <utility>

namespace copool::detail {

// Notices that the server has made a writable session read-only, as an old primary is fenced off.
// The server reports that setting whoever changes it, so a holder's own change must be told apart.
class demotion_watch {
 public:
  demotion_watch() = default;
  explicit demotion_watch(bool must_stay_writable) noexcept : watching_{must_stay_writable} {}

  // These three are for what a holder does that may change a session's settings.
  void note_sql(std::string_view sql) noexcept {
    if (mentions(sql, "read_only") || mentions(sql, "characteristics")) note_anything();
  }
  void note_settings(std::span<const owned_setting> settings) noexcept {
    for (const owned_setting& each : settings) note_sql(each.name);
  }
  void note_anything() noexcept { may_be_own_ = true; }
  void note_reset() noexcept { may_be_own_ = false; }

  // After a batch.
  void check(const connection& link) noexcept {
    if (!watching_ || may_be_own_) return;
    const char* value = PQparameterStatus(link.handle(), "default_transaction_read_only");
    demoted_ = value != nullptr && std::string_view{value} == "on";
    watching_ = !demoted_;
  }

  [[nodiscard]] bool is_demoted() const noexcept { return demoted_; }
  // True once.
  [[nodiscard]] bool take_news() noexcept { return demoted_ && !std::exchange(told_, true); }

 private:
  bool watching_ = false;
  bool may_be_own_ = false;
  bool demoted_ = false;
  bool told_ = false;
};

}  // namespace copool::detail
