#pragma once

#include "keeper/clock.hpp"
#include "pool/base.hpp"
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
#include <span>
#include <string>
#include <vector>

namespace copool::detail {

// A request without options. It is a type of its own because its size shows on the fast path.
struct plain_request {
  connection_set* from;
  std::source_location caller;

  [[nodiscard]] connection_set& set() const noexcept { return *from; }
  [[nodiscard]] duration timeout() const noexcept {
    return from->owner().terms.acquire_timeout.get();
  }
  [[nodiscard]] static bool has_fallback() noexcept { return false; }
  void note_timeout(std::string_view label = {}) const noexcept;
  // Makes a session that was claimed for this request its lease.
  [[nodiscard]] lease fulfil(session& held) const noexcept {
    held.holder.write(caller);
    held.meter.begin(caller, {}, held.waited);
    return {held, false};
  }
};

// A request with a copy of its options. A short label and session need no allocation.
class acquire_request {
 public:
  // NOLINTNEXTLINE(*-member-init): text_ is read only as far as it was written.
  explicit acquire_request(plain_request plain) noexcept : plain_{plain} {}
  // Why the options can't be used, if so.
  [[nodiscard]] std::optional<error> take(const acquire_options& options);
  // For the pool's own use of a connection, which stays out of the figures by label.
  [[nodiscard]] static acquire_request of_pool(connection_set& from, std::string_view label,
                                               std::chrono::milliseconds timeout);
  [[nodiscard]] acquire_request redirected(connection_set& to, duration timeout) const noexcept;

  [[nodiscard]] connection_set& set() const noexcept { return plain_.set(); }
  [[nodiscard]] duration timeout() const noexcept {
    return timeout_ < duration::zero() ? plain_.timeout() : timeout_;
  }
  [[nodiscard]] lease fulfil(session& held) const noexcept;
  // Whether the primary is next. At a replica, the pool's own requests are checks or shared reads.
  [[nodiscard]] bool has_fallback() const noexcept {
    return (accepts_replica_ || !is_measured_) && set().owner().terms.is_replica.get();
  }
  void note_timeout() const noexcept {
    if (is_measured_ && !has_fallback()) plain_.note_timeout(label());
  }

  [[nodiscard]] bool accepts_replica() const noexcept { return accepts_replica_; }
  [[nodiscard]] std::source_location caller() const noexcept { return plain_.caller; }
  [[nodiscard]] std::string_view label() const noexcept { return {text(), label_size_}; }
  [[nodiscard]] std::string_view session_id() const noexcept {
    return {text() + label_size_, session_size_};
  }
  // The role is the last of them.
  [[nodiscard]] std::span<const owned_setting> settings() const noexcept {
    return extras_ ? extras_->settings : std::span<const owned_setting>{};
  }

 private:
  struct extras {
    std::string text;
    std::vector<owned_setting> settings;
  };

  [[nodiscard]] std::optional<error> take_extras(const acquire_options& options);
  [[nodiscard]] const char* text() const noexcept {
    return extras_ ? extras_->text.data() : text_.data();
  }

  plain_request plain_;
  duration timeout_{-1};  // Negative: the base's.
  std::shared_ptr<const extras> extras_;
  std::uint16_t label_size_ = 0;
  std::uint16_t session_size_ = 0;
  bool accepts_replica_ = false;
  bool is_measured_ = true;
  std::array<char, 58> text_;  // The label and then the session, unless there are extras.
};

template <class Request>
concept request_to_acquire =
    std::same_as<Request, plain_request> || std::same_as<Request, acquire_request>;

// A session that is free now, or null.
[[nodiscard, gnu::always_inline]] inline session* try_claim(connection_set& from) noexcept {
  auto* claimed = static_cast<session*>(from.lends().try_claim(coarse_now()));
  if (claimed != nullptr) [[likely]]
    claimed->waited = {};
  return claimed;
}

template <form Form, request_to_acquire Request>
operation<Form, lease> acquire(Request&& request);

}  // namespace copool::detail
