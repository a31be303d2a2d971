#include <copool/pool.hpp>

#include "keeper/clock.hpp"
#include "pool/acquire.hpp"
#include "pool/base.hpp"
#include "pool/lifecycle.hpp"
#include "pool/listener.hpp"
#include "pool/pool_state.hpp"

#include <utility>

namespace copool {
namespace {

using detail::acquire_request;

expected<acquire_request> make_request(detail::base& target, bool dedicated,
                                       std::source_location caller,
                                       const acquire_options& options) {
  if (dedicated && target.config.max_dedicated == 0) {
    return detail::bad_config(target.config.name, "max_dedicated", "is 0");
  }
  acquire_request request{dedicated ? target.dedicated : target.pooled, caller};
  if (auto refused = request.take(options)) return *std::move(refused);
  return request;
}

std::optional<lease> claim(acquire_request& request) noexcept {
  detail::lender& lends = request.set().lends();
  if (detail::slot* claimed = lends.try_claim(detail::coarse_now())) [[likely]] {
    return request.fulfil(*claimed, {});
  }
  lends.request_spare();
  return std::nullopt;
}

}  // namespace

pool::pool(pool_config config) : state_{std::make_shared<detail::pool_state>(std::move(config))} {
  state_->start();
}

pool::~pool() { state_->stop(); }

detail::base* pool::find(const base_ref& base) const noexcept {
  detail::base* known = base.handle_.base_;
  if (known == nullptr) return state_->find(base.name_);
  return &known->pool == state_.get() ? known : nullptr;
}

detail::base& pool::get(const base_ref& base) const {
  detail::base* found = find(base);
  if (found == nullptr) [[unlikely]]
    throw unknown(base);
  return *found;
}

error pool::unknown(const base_ref& base) {
  if (base.name_.data() == nullptr) {
    return {errc::unknown_base, "the base handle is empty, or belongs to another pool"};
  }
  return {errc::unknown_base,
          "unknown base \"" + std::string{detail::holder_card::shorten(base.name_)} + '"'};
}

base_handle pool::base(std::string_view name) const { return base_handle{&get(name)}; }

template <form Form>
operation<Form, lease> pool::start_acquire(const base_ref& base) {
  detail::base* target = find(base);
  if (target == nullptr) [[unlikely]]
    return detail::deliver<Form>(detail::fail_with<lease>(unknown(base)));
  return detail::acquire<Form>({target->pooled, base.caller_});
}

template <form Form>
operation<Form, lease> pool::start_acquire(const base_ref& base, const acquire_options& options,
                                           bool dedicated) {
  detail::base* target = find(base);
  expected<acquire_request> request =
      target != nullptr ? make_request(*target, dedicated, base.caller_, options) : unknown(base);
  if (!request) return detail::deliver<Form>(detail::fail_with<lease>(request.error()));
  return detail::acquire<Form>(std::move(*request));
}

template operation<throwing, lease> pool::start_acquire<throwing>(const base_ref&);
template operation<nothrow, lease> pool::start_acquire<nothrow>(const base_ref&);
template operation<throwing, lease> pool::start_acquire<throwing>(const base_ref&,
                                                                  const acquire_options&, bool);
template operation<nothrow, lease> pool::start_acquire<nothrow>(const base_ref&,
                                                                const acquire_options&, bool);

std::optional<lease> pool::try_acquire(const base_ref& base) {
  acquire_request request{get(base).pooled, base.caller_};
  return claim(request);
}

std::optional<lease> pool::try_acquire(const base_ref& base, const acquire_options& options) {
  expected<acquire_request> request = make_request(get(base), false, base.caller_, options);
  return claim(*request);
}

detail::task<subscription> pool::start_listen(const base_ref& base,
                                              std::vector<std::string> channels,
                                              const acquire_options& options) {
  detail::base* target = find(base);
  expected<acquire_request> request =
      target != nullptr ? make_request(*target, true, base.caller_, options) : unknown(base);
  if (!request) return detail::fail_with<subscription>(request.error());
  return detail::listener::subscribe(std::move(*request), std::move(channels));
}

base_stats pool::stats(const base_ref& base) const { return get(base).pooled.stats(); }

timer_source pool::timers() const noexcept { return state_->keeps().source(); }

detail::task<void> pool::start_ready(std::chrono::milliseconds timeout) {
  return detail::await_ready(state_, detail::bounded(timeout));
}

detail::task<void> pool::start_close(std::chrono::milliseconds grace) {
  return detail::await_close(state_, detail::bounded(grace));
}

}  // namespace copool
