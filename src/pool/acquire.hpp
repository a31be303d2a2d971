#pragma once

#include "pool/connection_set.hpp"
#include "pool/session.hpp"
#include "postgres/housekeeping.hpp"

#include <copool/form.hpp>
#include <copool/lease.hpp>
#include <copool/options.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

namespace copool::detail {

// A copy of what a caller asked for. A short label and session need no allocation.
class acquire_request {
 public:
  // NOLINTNEXTLINE(*-member-init): text_ is read only as far as it was written.
  acquire_request(connection_set& from, std::source_location caller) noexcept
      : set_{&from}, caller_{caller} {}
  // Why the options can't be used, if so.
  [[nodiscard]] std::optional<error> take(const acquire_options& options);

  [[nodiscard]] connection_set& set() const noexcept { return *set_; }
  [[nodiscard]] duration timeout() const noexcept;
  [[nodiscard]] acquire_request clone() const;

  // Makes a slot that was claimed for this request its lease.
  [[nodiscard]] lease fulfil(slot& claimed, duration waited) noexcept {
    auto& held = static_cast<session&>(claimed);
    held.waited = waited;
    if (label_size_ == 0 && session_size_ == 0 && !extras_) {
      held.holder.write(caller_);
      return {held, false};
    }
    return fulfil_with_options(held);
  }

 private:
  struct extras {
    std::string text;
    std::vector<owned_setting> settings;
  };

  [[nodiscard]] lease fulfil_with_options(session& held) noexcept;

  connection_set* set_;
  std::source_location caller_;
  duration timeout_{-1};  // Negative: the base's.
  std::unique_ptr<extras> extras_;
  std::uint16_t label_size_ = 0;
  std::uint16_t session_size_ = 0;
  std::array<char, 60> text_;  // The label and then the session, if they fit.
};

template <form Form>
operation<Form, lease> acquire(acquire_request&& request);

}  // namespace copool::detail
