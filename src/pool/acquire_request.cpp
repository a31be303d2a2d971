#include "pool/acquire.hpp"

#include "pool/pool_state.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {

void plain_request::note_timeout(std::string_view label) const noexcept {
  measuring& measures = from->pool().measures();
  if (measures.is_on()) from->owner().timeouts.count_timeout(measures.labels.find(caller, label));
}

acquire_request acquire_request::of_pool(connection_set& from, std::string_view label,
                                         std::chrono::milliseconds timeout) {
  acquire_request request{{&from, {}}};
  static_cast<void>(request.take({.label = label, .timeout = timeout}));
  request.is_measured_ = false;
  return request;
}

acquire_request acquire_request::redirected(connection_set& to, duration timeout) const noexcept {
  acquire_request copy = *this;
  copy.plain_.from = &to;
  copy.timeout_ = std::max(timeout, duration::zero());
  return copy;
}

std::optional<error> acquire_request::take(const acquire_options& options) {
  accepts_replica_ = options.accept_replica;
  if (options.timeout) timeout_ = bounded(*options.timeout);
  if (options.role || !options.settings.empty() ||
      options.label.size() + options.session.size() > text_.size()) [[unlikely]] {
    return take_extras(options);
  }
  label_size_ = static_cast<std::uint16_t>(options.label.size());
  session_size_ = static_cast<std::uint16_t>(options.session.size());
  std::ranges::copy(options.session, std::ranges::copy(options.label, text_.begin()).out);
  return std::nullopt;
}

std::optional<error> acquire_request::take_extras(const acquire_options& options) {
  const auto more = std::make_shared<extras>();
  more->text = holder_card::shorten(options.label);
  label_size_ = static_cast<std::uint16_t>(more->text.size());
  more->text += holder_card::shorten(options.session);
  session_size_ = static_cast<std::uint16_t>(more->text.size() - label_size_);

  const auto add = [&](setting each) {
    more->settings.push_back({.name = std::string{each.name}, .value = std::string{each.value}});
  };
  options.settings.for_each(add);
  if (options.role) {
    // Either would leave the request with the login's own rights.
    if (options.role->empty() || options.role == "none") {
      return error{errc::bad_argument, "a request's role can be neither empty nor \"none\""};
    }
    if (options.role->size() > 63) {
      return error{errc::bad_argument, "a request's role is longer than PostgreSQL's 63 bytes"};
    }
    add({.name = "role", .value = *options.role});  // Last, since it may not set the others.
  }
  const auto has_nul = [](const owned_setting& each) {
    return each.name.find('\0') != std::string::npos || each.value.find('\0') != std::string::npos;
  };
  if (std::ranges::any_of(more->settings, has_nul)) {
    return error{errc::bad_argument, "a request's role or one of its settings contains a NUL"};
  }
  extras_ = more;
  return std::nullopt;
}

lease acquire_request::fulfil(session& held) const noexcept {
  held.holder.write(caller(), label(), session_id());
  if (is_measured_) held.meter.begin(caller(), label(), held.waited);
  if (settings().empty()) return {held, false};
  // No need to enter the gate: only this lease's own operations and its end read them.
  held.talk.set_request_settings(extras_->settings);
  return {held, true};
}

}  // namespace copool::detail
