#include "pool/acquire.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {

std::optional<error> acquire_request::take(const acquire_options& options) {
  if (options.timeout) timeout_ = bounded(*options.timeout);

  const std::string_view label = holder_card::shorten(options.label);
  const std::string_view session = holder_card::shorten(options.session);
  label_size_ = static_cast<std::uint16_t>(label.size());
  session_size_ = static_cast<std::uint16_t>(session.size());
  const auto more = [&]() -> extras& {
    return *(extras_ ? extras_ : extras_ = std::make_unique<extras>());
  };
  if (label.size() + session.size() <= text_.size()) {
    std::ranges::copy(session, std::ranges::copy(label, text_.begin()).out);
  } else {
    more().text.append(label).append(session);
  }

  const auto add = [&](setting each) {
    more().settings.push_back({.name = std::string{each.name}, .value = std::string{each.value}});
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
  if (extras_ && std::ranges::any_of(extras_->settings, has_nul)) {
    return error{errc::bad_argument, "a request's role or one of its settings contains a NUL"};
  }
  return std::nullopt;
}

duration acquire_request::timeout() const noexcept {
  return timeout_ < duration::zero() ? bounded(set_->config().acquire_timeout) : timeout_;
}

acquire_request acquire_request::clone() const {
  acquire_request copy{*set_, caller_};
  copy.timeout_ = timeout_;
  if (extras_) copy.extras_ = std::make_unique<extras>(*extras_);
  copy.label_size_ = label_size_;
  copy.session_size_ = session_size_;
  copy.text_ = text_;
  return copy;
}

lease acquire_request::fulfil_with_options(session& held) noexcept {
  const char* text = extras_ && !extras_->text.empty() ? extras_->text.data() : text_.data();
  held.holder.write(caller_, {text, label_size_}, {text + label_size_, session_size_});
  if (!extras_ || extras_->settings.empty()) return {held, false};
  // No need to enter the gate: only this lease's own operations and its end read them.
  held.talk.set_request_settings(std::move(extras_->settings));
  return {held, true};
}

}  // namespace copool::detail
